import { join } from "node:path";
import { isWithin, outermost, stat } from "../../base/mod.ts";
import { CACHES, type Grant, granted, type PathPolicy, realPath } from "../../config/mod.ts";

/** The folders that a command finds empty, and what it is shown in them. */
export class Closure {
  readonly #closed: string[];
  readonly #shown: string[];

  /** `layered` are the caches that commands can write to. */
  constructor(
    private readonly policy: PathPolicy,
    private readonly layered: readonly string[],
    grants: readonly Grant[] | undefined,
  ) {
    const { openings, settings: { home } } = policy;
    const forOnce = [...granted(grants, "readable"), ...granted(grants, "writable")];
    const own = [...policy.readable, ...policy.writable, ...forOnce];
    const isOpen = home === "/" || own.some((folder) => isWithin(home, folder));
    // Services keep their sockets in /run, and may begin to listen at any time.
    this.#closed = [...isOpen ? [] : [home], "/run"].filter((path) => stat(path)?.isDirectory());
    const tools = [...openings.folders, ...openings.caches, ...openings.settings];
    // Of the machine's /tmp, tools get only what lies in home.
    const wanted = tools.filter((path) => !isWithin(path, "/tmp") || isWithin(path, home));
    this.#shown = outermost([...own, ...wanted].filter((path) => this.#isInClosed(path)))
      .filter((path) => stat(path)?.isSymbolicLink() === false);
  }

  #isInClosed(path: string): boolean {
    return ["/tmp", ...this.#closed].some((folder) => path !== folder && isWithin(path, folder));
  }

  readonly isInSight = (real: string): boolean =>
    !this.#isInClosed(real) || this.#shown.some((path) => isWithin(real, path));

  /** `spare` is where the project's own caches are. `later` are mounted by others. */
  mounts(spare: string, later: readonly string[]): string[] {
    const { openings, settings: { home } } = this.policy;
    const isLayered = (path: string) => this.layered.some((cache) => isWithin(path, cache));
    const writable = outermost([...openings.caches].filter(isLayered));
    const ownCaches = CACHES.filter(({ parts }) => parts)
      .map(({ path }) => ({ path, real: realPath(path, home).real }))
      .filter(({ real }) => !this.isInSight(real));
    const links = [...openings.links].filter(([link]) => !this.isInSight(link));
    const isInOwnCache = (path: string) => ownCaches.some(({ real }) => isWithin(path, real));
    return [
      ...this.#closed.flatMap((folder) => ["--tmpfs", folder]),
      ...ownCaches.flatMap(({ path, real }) => ["--bind", join(spare, path), real]),
      ...links.filter(([link]) => !isInOwnCache(link))
        .flatMap(([link, target]) => ["--symlink", target, link]),
      ...this.#shown.filter((path) => !writable.includes(path) && !later.includes(path))
        .flatMap((path) => ["--ro-bind", path, path]),
      ...writable.flatMap((path) => ["--bind", path, path]),
    ];
  }

  /** Comes after every other mount, since those make their mount points here. */
  get sealing(): string[] {
    return this.#closed.flatMap((folder) => ["--remount-ro", folder]);
  }
}

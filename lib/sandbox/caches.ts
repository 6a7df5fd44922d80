import {
  chmodSync,
  mkdirSync,
  readdirSync,
  renameSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { isWithin, Lease, removeTree, stat } from "../base/mod.ts";
import { CACHES, type PathPolicy, realPath } from "../config/mod.ts";

const UNUSED_FOR_MS = 30 * 86_400_000;
/** The folder for caches that are moved by a variable. */
const SPARE = "spare";
const KEEP_MARK = "keep";

/** How the user's caches are made writable, best first. Only a `lasting` layer can be kept. */
export const LAYERINGS = ["lasting", "passing", "none"] as const;
export type Layering = typeof LAYERINGS[number];

const made = (folder: string) => (mkdirSync(folder, { recursive: true, mode: 0o700 }), folder);
const layerName = (cache: string) => cache.replaceAll("/", "_");

/**
 * Moves the entries of `from` into `to`. It follows no link, and passes over the marks of removed
 * files.
 */
function mergeInto(from: string, to: string): void {
  for (const folder of [from, to]) chmodSync(folder, 0o700);
  for (const entry of readdirSync(from, { withFileTypes: true })) {
    const [source, target] = [join(from, entry.name), join(to, entry.name)];
    if (entry.isDirectory() && stat(target)?.isDirectory()) mergeInto(source, target);
    else if (!entry.isCharacterDevice()) {
      if (entry.isDirectory()) chmodSync(source, 0o700);
      removeTree(target);
      renameSync(source, target);
    }
  }
}

/**
 * A session's writes to the build caches go to a layer of its own. If it downloaded something with
 * the user's leave, the next session adds that layer to what the project keeps. The user's own
 * caches are never written to.
 */
export class Caches {
  readonly #root: string;
  readonly #kept: string;
  readonly #layer: string;
  #lease: Lease | undefined;
  #layering: Layering = process.platform === "linux" ? "lasting" : "none";

  constructor(private readonly policy: PathPolicy, project: string) {
    this.#root = join(policy.settings.terraHome, "caches");
    this.#kept = join(this.#root, project);
    this.#layer = join(this.#root, `${project}.${crypto.randomUUID().slice(0, 8)}`);
  }

  get layering(): Layering {
    return this.#layering;
  }

  /** Does with less, since the system refused this layering. Returns whether there was less. */
  stepDown(to = LAYERINGS[LAYERINGS.indexOf(this.#layering) + 1]): boolean {
    const isLess = to !== undefined && to !== this.#layering;
    if (isLess) this.#layering = to;
    return isLess;
  }

  async open(): Promise<void> {
    this.#lease = await Lease.take(this.#layer);
    if (stat(this.#kept)) utimesSync(this.#kept, new Date(), new Date());
    // Another session may be at the same work, and a cache is no reason not to start.
    await this.#tidy().catch(() => {});
  }

  /** Adds the layers of ended sessions to their projects' own, and removes unused projects'. */
  async #tidy(): Promise<void> {
    const isLayer = (name: string) => name.includes(".");
    for await (using layer of Lease.abandoned(this.#root, isLayer)) {
      if (!stat(join(layer.path, KEEP_MARK))) continue;
      mergeInto(join(layer.path, "upper"), made(layer.path.replace(/\.\w+$/, "")));
    }
    for (const name of readdirSync(this.#root).filter((one) => !isLayer(one))) {
      const folder = join(this.#root, name);
      if (Date.now() - statSync(folder).mtimeMs > UNUSED_FOR_MS) removeTree(folder);
    }
  }

  /** The user's caches that exist, and lie apart from the workspace. */
  #present(): { path: string; real: string; downloads?: string[] }[] {
    const { workspace, settings: { home } } = this.policy;
    return CACHES.map((cache) => ({ ...cache, ...realPath(cache.path, home) }))
      .filter(({ real, info }) =>
        info?.isDirectory() && !isWithin(workspace, real) && !isWithin(real, workspace)
      );
  }

  /** The real paths of those that commands can write to. */
  get overlaid(): string[] {
    return this.layering === "none" ? [] : this.#present().map(({ real }) => real);
  }

  #overlay(name: string, users: string, target: string): string[] {
    const kept = join(this.#kept, name);
    const sources = [users, ...stat(kept) ? [kept] : []].flatMap((
      folder,
    ) => ["--overlay-src", folder]);
    if (this.layering === "passing") return [...sources, "--tmp-overlay", target];
    return [
      ...sources,
      "--overlay",
      made(join(this.#layer, "upper", name)),
      made(join(this.#layer, "work", name)),
      target,
    ];
  }

  /** bubblewrap's arguments for the overlays, and for the spare folder at `spare`. */
  mounts(spare: string): string[] {
    const own = this.layering === "lasting"
      ? this.#overlay(SPARE, made(join(this.#layer, "empty")), spare)
      : ["--bind", this.spareFolder(), spare];
    if (this.layering !== "none") {
      return [
        ...own,
        ...this.#present().flatMap(({ path, real }) => this.#overlay(layerName(path), real, real)),
      ];
    }
    return own;
  }

  /** With no layer, every write to it is kept. */
  spareFolder(): string {
    return made(join(this.#kept, SPARE));
  }

  #downloadFolders(): { users: string; own: string }[] {
    return (this.layering === "none" ? this.#present() : []).flatMap((
      { path, real, downloads = [] },
    ) =>
      downloads.map((name) => ({ users: join(real, name), own: layerName(`own/${path}/${name}`) }))
    );
  }

  /**
   * With no overlays, the project's own folders that stand in for the user's, by their names in the
   * spare folder.
   */
  standIns(): { users: string; own: string }[] {
    return this.#downloadFolders().filter(({ users, own }) =>
      stat(join(this.#kept, SPARE, own))?.isDirectory() && stat(users)?.isDirectory()
    );
  }

  /**
   * Gives the project a folder of its own for each read-only one that `output` names. Returns
   * whether that is news.
   */
  standInFor(output: string): boolean {
    const named = this.#downloadFolders().filter(({ users, own }) =>
      output.includes(users) && !stat(join(this.#kept, SPARE, own))
    );
    for (const { own } of named) made(join(this.spareFolder(), own));
    return named.length > 0;
  }

  keep(): void {
    if (this.layering === "lasting") writeFileSync(join(this.#layer, KEEP_MARK), "");
  }

  close(): void {
    if (stat(join(this.#layer, KEEP_MARK))) this.#lease?.release();
    else this.#lease?.[Symbol.dispose]();
    this.#lease = undefined;
  }
}

import { readdirSync, type Stats } from "node:fs";
import { join } from "node:path";
import ignore, { type Ignore } from "ignore";
import { isWithin, stat } from "../../base/mod.ts";
import { type Grant, granted } from "../grants.ts";
import type { Isolation } from "../places.ts";
import {
  CREDENTIALS,
  GIT_SETTINGS,
  HARMLESS_DEVICES,
  RUNS_LATER,
  SYSTEM,
  SYSTEM_TOOLCHAINS,
} from "./known.ts";
import { Openings } from "./openings.ts";
import type { Guard, PathFact } from "./path_fact.ts";
import { realPath } from "./real_path.ts";
import { holdsCredentials, isSecretFile, mayBeSecret } from "./secret_files.ts";

interface PolicySettings {
  workspace: string;
  cwd: string;
  home: string;
  terraHome: string;
  /** Relative to the workspace. */
  root: string;
  writable: readonly string[];
  readable: readonly string[];
  /** The real paths of the repository around the workspace: its top, and git's own folders. */
  repository: readonly string[];
  hidden: readonly string[];
  expose: readonly string[];
  protected: readonly string[];
  /** How the names of stores in `.terra/` begin. */
  stores: readonly string[];
  /** What git tracked when the session began. */
  tracked: ReadonlySet<string>;
  isolation?: Isolation;
  /** Real paths that are guarded whatever their names, such as what `core.hooksPath` names. */
  literalGuards: ReadonlyMap<string, Guard>;
}

/** What changes while a session runs. */
export interface LivePolicy {
  /** The host folder that commands see as /tmp, if they have one of their own. */
  privateTmp(): string | undefined;
  grants(): readonly Grant[];
}

const TERRA_FOLDER = /(?:^|\/)\.terra(?:\/(.*)|$)/is;
// Letter case is ignored, since on macOS `.ENV` opens `.env`.
const matcher = (patterns: readonly string[]): Ignore =>
  ignore({ ignorecase: true, allowRelativePaths: true }).add(
    patterns.map((pattern) => pattern.replace(/^\.\//, "/")),
  );

function typeOf(info: Stats | undefined): PathFact["type"] {
  if (!info) return "missing";
  if (info.isFile()) return "file";
  return info.isDirectory() ? "folder" : "other";
}

/**
 * What may be read and written where. The file tools, the cages and the sandbox all ask this one
 * object.
 */
export class PathPolicy {
  readonly workspace: string;
  readonly root: string;
  readonly #writable: string[];
  /** The real paths of the credential stores. */
  readonly credentials: string[];

  readonly #started = Date.now();
  /** With the time at which the agent wrote each. */
  readonly #revealed = new Map<string, number | undefined>();
  readonly #readable: string[];
  #openings: Openings | undefined;
  readonly #hidden: Ignore;
  readonly #exposed: Ignore;
  readonly #protected: Ignore;

  constructor(readonly settings: PolicySettings, private readonly live?: LivePolicy) {
    const { workspace, home } = settings;
    this.workspace = workspace;
    this.root = realPath(settings.root, workspace).real;
    this.#writable = settings.writable.map((path) => this.absolute(path));
    this.#readable = settings.readable.map((path) => this.absolute(path));
    const ofCargo = ["credentials", "credentials.toml"]
      .map((name) => join(process.env.CARGO_HOME ?? ".cargo", name));
    this.credentials = [...CREDENTIALS, ...ofCargo].map((path) => realPath(path, home).real)
      .filter((path) => !isWithin(workspace, path));
    this.#hidden = matcher(settings.hidden);
    this.#exposed = matcher(settings.expose);
    this.#protected = matcher(settings.protected);
  }

  get privateTmp(): string | undefined {
    return this.live?.privateTmp();
  }

  get writable(): string[] {
    const forSession = granted(this.live?.grants(), "writable");
    return [...this.#writable, ...forSession];
  }

  get #grantedReadable(): string[] {
    return [...this.#readable, ...granted(this.live?.grants(), "readable")];
  }

  get openings(): Openings {
    return this.#openings ??= new Openings(this.settings.home, this.workspace);
  }

  /** The project, and what the user has granted. If Terra runs in home, that is its plain entries. */
  get readable(): string[] {
    const { home, repository } = this.settings;
    const project = [this.workspace, this.root, ...repository].filter((path) =>
      !isWithin(home, path)
    );
    const plain = isWithin(home, this.workspace)
      ? readdirSync(home).filter((name) => !/^\.|^Library$/.test(name)).map((name) =>
        join(home, name)
      )
      : [];
    return [...project, ...plain, ...this.#grantedReadable];
  }

  isClosed(real: string): boolean {
    return isWithin(real, this.settings.home) && this.settings.home !== "/" &&
      !(this.privateTmp && isWithin(real, this.privateTmp)) &&
      ![...this.readable, ...this.writable].some((folder) => isWithin(real, folder)) &&
      !this.openings.has(real);
  }

  /** The real path of a folder as the constitution spells it. */
  absolute(path: string): string {
    return realPath(this.#withHome(path), this.workspace).real;
  }

  #withHome(path: string): string {
    return path.replace(/^~(?=\/|$)/, () => this.settings.home);
  }

  /** Describes a path that no shell has expanded, as in a tool's arguments. */
  describeTyped(path: string): PathFact {
    const fact = this.describe(this.#withHome(path));
    const { top = "", origin = "", borrowed = [] } = this.settings.isolation ?? {};
    const isLent = fact.type === "missing" &&
      borrowed.some((folder) => isWithin(fact.real, join(top, folder)));
    const { real, info } = realPath(isLent ? origin + fact.real.slice(top.length) : "/", "/");
    // On disk a layer holds only what has changed. The rest is read from the user's folder, which
    // is never written.
    const isInside = borrowed.some((folder) => isWithin(real, join(origin, folder)));
    return isLent && isInside && info?.isFile() && !fact.guard
      ? { ...fact, real, type: "file", zone: "system" }
      : fact;
  }

  /** Stops hiding a file that the agent has just written, until someone else changes it. */
  reveal(relative: string): void {
    if (!this.mayBeHidden(relative)) return;
    this.#revealed.set(relative, stat(join(this.workspace, relative))?.ctimeMs);
  }

  /** It may be hidden later even if it is not now, though its folder does not change. */
  mayBeHidden(relative: string): boolean {
    return mayBeSecret(relative) || this.#hidden.ignores(relative);
  }

  #isRevealed(relative: string): boolean {
    return this.#revealed.has(relative) &&
      this.#revealed.get(relative) === stat(join(this.workspace, relative))?.ctimeMs;
  }

  /** The guard on a path relative to the workspace, by its name alone. */
  guardOf(relative: string, isFolder = false): Guard | undefined {
    const inTerra = TERRA_FOLDER.exec(relative);
    if (inTerra) {
      return this.settings.stores.some((name) => inTerra[1]?.toLowerCase().startsWith(name))
        ? "store"
        : "terra";
    }
    if (GIT_SETTINGS.test(relative)) return "git";
    const name = isFolder ? `${relative}/` : relative;
    if (
      !this.settings.tracked.has(relative) && this.#isHidden(name) && !this.#isRevealed(relative)
    ) {
      const isGranted = granted(this.live?.grants(), "expose").includes(relative);
      return isGranted || this.#exposed.ignores(name) ? "exposed" : "hidden";
    }
    return this.settings.protected.length > 0 && this.#protected.ignores(name)
      ? "protected"
      : undefined;
  }

  /** A Python virtual environment is often called `.env`. Then only the names inside it count. */
  #isHidden(name: string): boolean {
    const { ignored, unignored } = this.#hidden.test(name);
    const hidesAny = this.settings.hidden.length > 0;
    if (!ignored) return hidesAny && !unignored && isSecretFile(this.workspace, name);
    const [, above = "", folder, inside = ""] =
      /^(.*?)((?<![^/])\.env(?:\.[^/]*)?\/)(.*)$/s.exec(name) ?? [];
    if (!folder || !stat(`${this.workspace}/${above}${folder}pyvenv.cfg`)?.isFile()) return true;
    const rest = above + inside;
    return rest !== "" && this.#hidden.ignores(rest);
  }

  /**
   * Everything that a cage needs to know about `given`. `followLast` is false for removing or
   * renaming a link.
   */
  describe(given: string, from = this.settings.cwd, followLast = true): PathFact {
    // Mounts are found by how a path begins, so `//` and `/./` go first. `..` depends on links.
    const tidy = given.replace(/\/(\.?\/)+/g, "/");
    const { real, info } = realPath(
      this.#throughPrivateTmp(this.#inCheckout(tidy)),
      from,
      followLast,
    );
    const type = typeOf(info);
    const inside = isWithin(real, this.workspace);
    const relative = inside ? real.slice(this.workspace.length).replace(/^\//, "") : "";
    const zone = this.#zoneOf(real);
    const fixed = this.#fixedGuard(real);
    const guard = fixed ?? (relative ? this.guardOf(relative, type === "folder") : undefined) ??
      this.#guardOfName(given, from, real);
    const shown = inside ? relative || "." : this.#asCommandsSee(real);
    const runsLater = inside && RUNS_LATER.test(relative);
    return {
      real,
      shown,
      zone,
      type,
      guard,
      runsLater,
      trustedProgram: fixed === "protected",
      closed: (zone === "outside" || guard === "credentials") && this.isClosed(real),
      toolchain: zone === "system" && this.#isToolchain(real),
    };
  }

  /** Set if commands see the checkout at the path of the user's. */
  get mounted(): Isolation | undefined {
    return this.privateTmp && process.platform === "linux" ? this.settings.isolation : undefined;
  }

  /** A real path of the checkout, as a command finds it. */
  seen(real: string): string {
    const { mounted } = this;
    return mounted && isWithin(real, mounted.top)
      ? mounted.origin + real.slice(mounted.top.length)
      : real;
  }

  #inCheckout(given: string): string {
    const { mounted } = this;
    return mounted && isWithin(given, mounted.origin)
      ? mounted.top + given.slice(mounted.origin.length)
      : given;
  }

  #isToolchain(real: string): boolean {
    return SYSTEM_TOOLCHAINS.test(real) || this.#isOpened(real);
  }

  #isOpened(real: string): boolean {
    return this.#grantedReadable.some((folder) => isWithin(real, folder)) ||
      (isWithin(real, this.settings.home) && this.openings.has(real));
  }

  #asCommandsSee(real: string): string {
    return this.privateTmp && isWithin(real, this.privateTmp)
      ? `/tmp${real.slice(this.privateTmp.length)}`
      : real;
  }

  /** A hidden name stays hidden when it is a link to somewhere else. */
  #guardOfName(given: string, from: string, real: string): Guard | undefined {
    if (real.endsWith(given)) return undefined;
    const link = realPath(given, from, false).real;
    if (link === real || link === this.workspace || !isWithin(link, this.workspace)) {
      return undefined;
    }
    return this.guardOf(link.slice(this.workspace.length + 1));
  }

  #fixedGuard(real: string): Guard | undefined {
    const { terraHome, isolation } = this.settings;
    if (isWithin(real, terraHome) && !(isolation && isWithin(real, isolation.top))) {
      return "terra-home";
    }
    for (const [path, guard] of this.settings.literalGuards) if (isWithin(real, path)) return guard;
    if (isWithin(real, this.workspace) && !isWithin(this.settings.home, this.workspace)) {
      return undefined;
    }
    const secret = this.credentials.some((path) => isWithin(real, path)) ||
      (this.openings.settings.has(real) && holdsCredentials(real)) ||
      // Where Terra runs in home, nobody is asked about a path, since it is in the workspace.
      (isWithin(real, this.workspace) && real !== this.settings.home && this.isClosed(real)) ||
      /^\/proc\/.*\/(environ|mem|root|cwd|fd)(\/|$)|^\/etc\/g?shadow/.test(real);
    return secret ? "credentials" : undefined;
  }

  #zoneOf(real: string): PathFact["zone"] {
    if (isWithin(real, this.root)) return isWithin(real, this.workspace) ? "workspace" : "granted";
    if (this.writable.some((folder) => isWithin(real, folder))) return "granted";
    // The part of the workspace that lies outside `sandbox.root` is readable, like the system.
    if (isWithin(real, this.settings.isolation?.top ?? this.workspace)) return "system";
    if (real.startsWith("/dev/")) return HARMLESS_DEVICES.test(real) ? "scratch" : "device";
    if (this.privateTmp && isWithin(real, this.privateTmp)) return "scratch";
    if (this.#isOpened(real)) return "system";
    if (isWithin(real, this.settings.home)) return "outside";
    if (SYSTEM.test(real)) return "system";
    return this.#isNewInTmp(real) ? "scratch" : "outside";
  }

  /**
   * With no sandbox /tmp is shared, and only what appeared there during the session is the agent's.
   */
  #isNewInTmp(real: string): boolean {
    if (this.privateTmp || !isWithin(real, "/tmp")) return false;
    return (stat(real.split("/", 3).join("/"))?.birthtimeMs ?? Infinity) > this.#started;
  }

  /**
   * So that a file tool and a command mean the same file by `/tmp/x`. The host's own folders there
   * stay outside.
   */
  #throughPrivateTmp(given: string): string {
    if (!this.privateTmp || !isWithin(given, "/tmp")) return given;
    const top = given.split("/", 3).join("/");
    const hostFolder = top !== "/tmp" && stat(top)?.isDirectory();
    return hostFolder ? given : this.privateTmp + given.slice(4);
  }
}

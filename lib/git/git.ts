import { join, resolve } from "node:path";
import { clip, findProgram, stat, TerraError, trustedPath } from "../base/mod.ts";
import { pointerIn, realPath, topAbove } from "../config/mod.ts";

export const GIT_LINK_MODE = 0o120000;
const TIMEOUT_MS = 30_000;
/** Settings through which a mere `git status` could run a program. */
const INERT = [
  "core.fsmonitor=false",
  "core.hooksPath=/dev/null",
  "core.pager=cat",
  "protocol.allow=never",
];
const WANTED_SETTINGS = String
  .raw`^(core\.(hookspath|excludesfile)|include\.path|filter\..*\.(clean|smudge|process))$`;

/** Git LFS as it installs itself. Its files cannot be compared or restored without it. */
export const isPlainLfs = (command: string): boolean =>
  /^git-lfs (filter-process|(clean|smudge) -- %f)( --skip)?$/.test(command);

/**
 * The git folder of the repository whose top is `folder`, then the common one if it is a linked
 * worktree.
 */
export function gitFoldersOf(folder: string): string[] {
  const { real, info } = realPath(".git", folder);
  if (!info) return [];
  const own = pointerIn(real, folder) ?? real;
  const common = pointerIn(join(own, "commondir"));
  return [own, ...common ? [common] : []].filter((path) => stat(join(path, "HEAD")));
}

export interface Call {
  cwd?: string;
  env?: Record<string, string | undefined>;
  input?: string | Uint8Array;
}

interface Plumbing {
  input?: string;
  /** Used in place of the user's index. */
  indexFile?: string;
}

/**
 * Terra's own calls to git. They run nothing that the agent could have planted, and take no locks.
 */
export class Git {
  /** Relative to the workspace, as it was when the session began. */
  tracked: ReadonlySet<string> = new Set();
  readonly top: string | undefined;
  readonly folders: string[];
  readonly program: string | undefined;
  readonly #settings = new Map<string, string>();

  constructor(readonly workspace: string) {
    const top = topAbove(workspace);
    this.folders = gitFoldersOf(top);
    this.top = this.folders.length > 0 ? top : undefined;
    this.program = findProgram("git", workspace);
  }

  static async open(workspace: string): Promise<Git> {
    const git = new Git(workspace);
    if (!git.top || !git.program) return git;
    const output = async (argv: string[]) => {
      const child = Bun.spawn(argv, {
        ...git.#options(workspace),
        stdio: ["ignore", "pipe", "ignore"],
      });
      return (await new Response(child.stdout).text()).split("\0").filter(Boolean);
    };
    const [tracked, settings] = await Promise.all([
      output(git.#argv(["ls-files", "-z"])),
      output([git.program, "config", "-z", "--get-regexp", WANTED_SETTINGS]),
    ]);
    git.tracked = new Set(tracked);
    for (const [key = "", value = ""] of settings.map((line) => line.split("\n"))) {
      git.#settings.set(key, value);
    }
    return git;
  }

  /** The path that a setting such as `core.hookspath` names, relative to `base`. */
  pathSetting(key: string, home: string, base = this.top): string | undefined {
    const value = this.#settings.get(key);
    return value && resolve(base ?? this.workspace, value.replace(/^~(?=\/)/, () => home));
  }

  /** The user's own list of what to ignore in every repository. */
  excludesFile(home: string): string {
    const settings = process.env.XDG_CONFIG_HOME || join(home, ".config");
    return this.pathSetting("core.excludesfile", home) ?? join(settings, "git/ignore");
  }

  #closedFilters(): string[] {
    return [...this.#settings].filter(([key, value]) =>
      key.startsWith("filter.") && !isPlainLfs(value)
    ).map(([key]) => key);
  }

  /** Whether a checkout would send the file through a filter that Terra does not run. */
  hasClosedFilter(path: string): boolean {
    const filters = this.#closedFilters();
    const name = filters.length > 0 &&
      this.run(["check-attr", "-z", "filter", "--", path])?.split("\0")[2];
    return filters.some((key) => key.startsWith(`filter.${name}.`));
  }

  /** All the settings that hold in `cwd`, without Terra's own. */
  settingsListing(cwd: string): string {
    return Bun.spawnSync([this.program ?? "git", "config", "-z", "--list"], this.#options(cwd))
      .stdout.toString();
  }

  #argv(args: string[]): string[] {
    // A planted .gitattributes could send any file through one of the user's filters.
    const filters = this.#closedFilters()
      .flatMap((key) => [`${key}=`, `${key.replace(/\w+$/, "required")}=false`]);
    return [
      this.program ?? "git",
      ...[...INERT, ...filters].flatMap((setting) => ["-c", setting]),
      ...args,
    ];
  }

  #options(cwd: string) {
    const { HOME, XDG_CONFIG_HOME } = process.env;
    const PATH = trustedPath(this.workspace);
    return {
      cwd,
      env: { PATH, HOME, XDG_CONFIG_HOME, LC_ALL: "C", GIT_OPTIONAL_LOCKS: "0" },
      timeout: TIMEOUT_MS,
    };
  }

  /** What git printed, or `undefined` if it failed. */
  bytes(
    args: string[],
    cwd = this.workspace,
    { input, indexFile }: Plumbing = {},
  ): Buffer | undefined {
    if (!this.program || !stat(cwd)?.isDirectory()) return undefined;
    const options = this.#options(cwd);
    const { success, stdout } = Bun.spawnSync(this.#argv(args), {
      ...options,
      env: { ...options.env, GIT_INDEX_FILE: indexFile },
      stdio: [input === undefined ? "ignore" : Buffer.from(input), "pipe", "ignore"],
    });
    return success ? stdout : undefined;
  }

  run(args: string[], cwd?: string): string | undefined {
    return this.bytes(args, cwd)?.toString();
  }

  /** Lets other work go on meanwhile. If git fails, the error has its own words. */
  async call(args: string[], { cwd = this.workspace, env, input }: Call = {}): Promise<Buffer> {
    const options = this.#options(cwd);
    const child = Bun.spawn(this.#argv(args), {
      cwd,
      env: { ...options.env, ...env },
      stdio: [input === undefined ? "ignore" : Buffer.from(input), "pipe", "pipe"],
    });
    const [output, said, code] = await Promise.all([
      child.stdout.bytes(),
      child.stderr.text(),
      child.exited,
    ]);
    if (code !== 0) {
      throw new TerraError(
        `git failed: ${clip(said.replace(/^hint:.*|^(fatal|error): /gm, ""), 600)}`,
      );
    }
    return Buffer.from(output);
  }

  async text(args: string[], call?: Call): Promise<string> {
    return (await this.call(args, call)).toString().trim();
  }

  /** A file's bytes at a commit. `path` is relative to `cwd`. */
  blob(commit: string, path: string, cwd?: string): Buffer | undefined {
    return this.bytes(["cat-file", "blob", `${commit}:./${path}`], cwd);
  }

  commitOf(ref: string): string | undefined {
    return this.run(["rev-parse", "--verify", "--end-of-options", `${ref}^{commit}`])?.trim();
  }

  /**
   * Uncommitted changes, as git's two letters and an absolute path. `undefined` if git cannot say.
   */
  status(
    cwd = this.workspace,
    paths: string[] = ["."],
    untracked = true,
  ): { code: string; path: string }[] | undefined {
    const flags = [
      "--porcelain",
      "-z",
      "--no-renames",
      "--ignore-submodules=all",
      untracked ? "-uall" : "-uno",
    ];
    const output = this.run(["status", ...flags, "--", ...paths], cwd);
    const top = topAbove(cwd);
    return output?.split("\0").filter(Boolean).map((line) => ({
      code: line.slice(0, 2),
      path: join(top, line.slice(3)),
    }));
  }
}

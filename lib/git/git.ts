import { join, resolve } from "node:path";
import { findProgram, readText, stat, trustedPath } from "../base/mod.ts";
import { pointerIn, realPath, topAbove } from "../config/mod.ts";
import { gitFailure, type GitOutcome, type GitProcess, runGit, runGitSync } from "./process.ts";
import { disarming, entriesIn, type GitSettings, isPlainLfs } from "./settings.ts";

export const GIT_LINK_MODE = 0o120000;
const TIMEOUT_MS = 30_000;
/** Settings through which a mere `git status` could run a program. */
const INERT = [
  "core.fsmonitor=false",
  "core.hooksPath=/dev/null",
  "core.pager=cat",
  "protocol.allow=never",
];
const REMOTES = ["https", "http", "ssh", "git", "file"].flatMap((
  name,
) => ["-c", `protocol.${name}.allow=always`]);

/** Settings for work on an index of Terra's own, which has every file. */
export const WHOLE_TREE = [
  "core.sparseCheckout=false",
  "core.splitIndex=false",
  "core.untrackedCache=false",
  "checkout.workers=0",
]
  .flatMap((setting) => ["-c", setting]);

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

export interface GitOptions extends Partial<Pick<GitProcess, "cwd" | "env" | "input" | "timeout">> {
  /** With the user's environment and remotes, to sign, fetch or push. Their hooks still do not run. */
  asUser?: boolean;
}

/**
 * Terra's own calls to git. They run nothing that the agent could have planted, and take no locks.
 */
export class Git {
  /** Relative to the workspace, as it was when the session began. */
  readonly tracked: ReadonlySet<string>;
  readonly top: string | undefined;
  readonly folders: string[];
  readonly program: string | undefined;
  #entries: [key: string, value: string][] | undefined;
  #guards: string[] | undefined;

  readonly #tracked = new Set<string>();

  constructor(readonly workspace: string) {
    this.tracked = this.#tracked;
    const top = topAbove(workspace);
    this.folders = gitFoldersOf(top);
    this.top = this.folders.length > 0 ? top : undefined;
    this.program = findProgram("git", workspace);
  }

  static async open(workspace: string): Promise<Git> {
    const git = new Git(workspace);
    if (!git.top || !git.program) return git;
    const listing = async (...args: string[]) => (await git.run(args)).stdout.toString();
    const hasSubmodules = stat(join(git.top, ".gitmodules"));
    const [settings, ...tracked] = await Promise.all([
      listing("config", "-z", "--list"),
      listing("ls-files", "-z"),
      hasSubmodules ? listing("ls-files", "-z", "--recurse-submodules") : "",
    ]);
    for (const path of tracked.join("").split("\0")) if (path) git.#tracked.add(path);
    git.#entries = entriesIn(settings);
    return git;
  }

  get #settings(): GitSettings {
    return new Map(this.#entries ??= entriesIn(this.ask(["config", "-z", "--list"])));
  }

  /** The files that the settings include, under whatever condition. */
  includedFiles(home: string): string[] {
    return (this.#entries ?? []).filter(([key]) => /^include(if\..+)?\.path$/.test(key))
      .map(([, path]) =>
        resolve(this.folders.at(-1) ?? this.workspace, path.replace(/^~(?=\/)/, () => home))
      );
  }

  /** The folders of objects that belong to another clone. */
  borrowedObjects(): string[] {
    const objects = join(this.folders.at(-1) ?? "", "objects");
    const lines = readText(join(objects, "info/alternates"))?.split("\n").filter(Boolean) ?? [];
    return lines.map((path) => realPath(path, objects).real);
  }

  /** The path that a setting such as `core.hookspath` names, relative to `base`. */
  pathSetting(key: string, home: string, base = this.top): string | undefined {
    const value = this.#entries?.findLast(([name]) => name === key)?.[1];
    return value && resolve(base ?? this.workspace, value.replace(/^~(?=\/)/, () => home));
  }

  /** The user's own list of what to ignore in every repository. */
  excludesFile(home: string): string {
    const settings = process.env.XDG_CONFIG_HOME || join(home, ".config");
    return this.pathSetting("core.excludesfile", home) ?? join(settings, "git/ignore");
  }

  #closedFilters(): string[] {
    return [...this.#settings].filter(([key, value]) =>
      /^filter\..*\.(clean|smudge|process)$/.test(key) && !isPlainLfs(value)
    ).map(([key]) => key);
  }

  /** Of `paths`, those that git would send through a filter that Terra does not run. */
  behindClosedFilters(paths: readonly string[], options: GitOptions = {}): string[] {
    const filters = this.#closedFilters();
    if (filters.length === 0 || paths.length === 0) return [];
    const input = paths.join("\0");
    const listing = this.askBytes(["check-attr", "-z", "--stdin", "filter"], options.cwd, {
      ...options,
      input,
    });
    return [...`${listing}`.matchAll(/([^\0]+)\0filter\0([^\0]*)\0/g)]
      .flatMap(([, path = "", name]) =>
        filters.some((key) => key.startsWith(`filter.${name}.`)) ? path : []
      );
  }

  /** A partial clone fetches a file's content when it is first needed. */
  get #isPartial(): boolean {
    return Boolean(
      this.#entries?.some(([key]) => /^(remote\..+\.promisor|extensions\.partialclone)$/.test(key)),
    );
  }

  /** The settings that keep git from starting a program. */
  #guardsFor(subcommand: string, args: string[]): string[] {
    // `git config` starts nothing, and would list the guards as if they were the user's.
    if (subcommand === "config") return [];
    const asFlags = (settings: string[]) => settings.flatMap((setting) => ["-c", setting]);
    // Listing the index starts none either, and need not wait for the settings.
    if (args.join(" ").match(/^ls-files -z( --recurse-submodules)?$/)) return asFlags(INERT);
    return this.#guards ??= asFlags([...disarming(this.#settings, this.workspace), ...INERT]);
  }

  #process(args: string[], { asUser, env, cwd = this.workspace, ...rest }: GitOptions): GitProcess {
    const name = args.find((word) => /^[a-z-]+$/.test(word) && !word.startsWith("-")) ?? "";
    const { HOME, XDG_CONFIG_HOME } = process.env;
    const PATH = trustedPath(this.workspace);
    const own = { PATH, HOME, XDG_CONFIG_HOME, LC_ALL: "C", GIT_OPTIONAL_LOCKS: "0" };
    const guards = this.#guardsFor(name, args);
    const reachesRemotes = asUser || (this.#isPartial && name !== "config");
    const argv = [this.program ?? "git", ...guards, ...reachesRemotes ? REMOTES : [], ...args];
    const users = Object.entries(process.env).filter(([key]) =>
      !/^GIT_(DIR|WORK_TREE|INDEX_FILE)$/.test(key)
    );
    const whole = { ...reachesRemotes && Object.fromEntries(users), ...own, ...env };
    return { ...rest, argv, name, cwd, env: whole, detached: !asUser };
  }

  run(args: string[], options: GitOptions = {}): Promise<GitOutcome> {
    return runGit(this.#process(args, options));
  }

  /** What git printed. If it fails, the error has its own words. */
  async call(args: string[], options?: GitOptions): Promise<Buffer> {
    const outcome = await this.run(args, options);
    if (outcome.code !== 0) throw gitFailure(outcome);
    return outcome.stdout;
  }

  async text(args: string[], options?: GitOptions): Promise<string> {
    return (await this.call(args, options)).toString().trim();
  }

  /** The answer to a quick question, or `undefined` if git says no, or is not there to ask. */
  askBytes(args: string[], cwd = this.workspace, options: GitOptions = {}): Buffer | undefined {
    if (!this.program || !stat(cwd)?.isDirectory()) return undefined;
    const { code, stdout } = runGitSync(
      this.#process(args, { timeout: TIMEOUT_MS, ...options, cwd }),
    );
    return code === 0 ? stdout : undefined;
  }

  ask(args: string[], cwd?: string): string | undefined {
    return this.askBytes(args, cwd)?.toString();
  }

  /** For a command that answers by exiting with 0 or 1. Any other ending is an error. */
  async holds(args: string[], options?: GitOptions): Promise<boolean> {
    const outcome = await this.run(args, options);
    if (outcome.code > 1) throw gitFailure(outcome);
    return outcome.code === 0;
  }

  isAncestor(commit: string, of: string): Promise<boolean> {
    return this.holds(["merge-base", "--is-ancestor", commit, of]);
  }

  /** A file's bytes at a commit. `path` is relative to `cwd`. */
  blob(commit: string, path: string, cwd?: string): Buffer | undefined {
    return this.askBytes(["cat-file", "blob", `${commit}:./${path}`], cwd);
  }

  /** The contents of many objects, from one call. One that is missing is left out. */
  async contents(names: readonly string[]): Promise<Map<string, Buffer>> {
    const wanted = [...new Set(names)];
    const output = await this.call(["cat-file", "--batch"], {
      input: wanted.map((name) => `${name}\n`).join(""),
    });
    const found = new Map<string, Buffer>();
    let at = 0;
    for (const name of wanted) {
      const start = output.indexOf("\n", at) + 1;
      const size = Number(output.toString("latin1", at, start).split(" ")[2]);
      if (size >= 0) found.set(name, output.subarray(start, start + size));
      at = size >= 0 ? start + size + 1 : start;
    }
    return found;
  }

  commitOf(ref: string): string | undefined {
    return this.ask(["rev-parse", "--verify", "--end-of-options", `${ref}^{commit}`])?.trim();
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
    const output = this.ask(["status", ...flags, "--", ...paths], cwd);
    const top = topAbove(cwd);
    return output?.split("\0").filter(Boolean).map((line) => ({
      code: line.slice(0, 2),
      path: join(top, line.slice(3)),
    }));
  }
}

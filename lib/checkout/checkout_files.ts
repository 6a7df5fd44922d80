import { cpSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { foldersAbove, isWithin, type Masker, readText, stat } from "../base/mod.ts";
import { type GitOptions, gitTop, SUBMODULE_MODE, WHOLE_TREE } from "../git/mod.ts";
import { isRegenerated, LITTER, type Project } from "../workspace/mod.ts";

/** What a checkout's files would make in git, and what cannot go there. */
export interface Staged {
  tree: string;
  /** Changed, and not in the tree. Each has its reason. */
  refused: Map<string, string>;
  /** New files and folders that git ignores, and that no tool could make again. */
  ignored: string[];
}

const LARGEST_FILE = 100_000_000;
const pathsIn = (listing: string) => listing.split("\0").filter(Boolean);

/**
 * The user's git, on the files of one of Terra's checkouts and an index that no command can reach.
 * What it stores is in the user's repository.
 */
export class CheckoutFiles {
  readonly top: string;

  constructor(
    private readonly project: Project,
    readonly folder: string,
    private readonly index = "index",
  ) {
    // The repository may have been renamed since the checkout was made.
    const [name = basename(gitTop(project.git))] = stat(join(folder, "files"))
      ? readdirSync(join(folder, "files"))
      : [];
    this.top = join(folder, "files", name);
  }

  #options(index = join(this.folder, this.index)): GitOptions {
    const env = {
      GIT_DIR: this.project.git.folders[0],
      GIT_WORK_TREE: this.top,
      GIT_INDEX_FILE: index,
    };
    return { cwd: this.top, env };
  }

  async git(args: string[], input?: string, index?: string): Promise<string> {
    const settings = [
      `core.excludesFile=${join(this.folder, "excludes")}`,
      "core.safecrlf=false",
    ];
    const flags = [...WHOLE_TREE, ...settings.flatMap((setting) => ["-c", setting])];
    return (await this.project.git.call([...flags, ...args], { ...this.#options(index), input }))
      .toString();
  }

  /** Makes the files those of another commit or tree. For the checkout's own git, that is staged. */
  async moveTo(commit: string): Promise<void> {
    await this.git(["update-index", "-q", "--refresh"]).catch(() => {});
    await this.git(["read-tree", "-u", "--reset", commit]);
    cpSync(join(this.folder, this.index), join(this.top, ".git/index"), {
      preserveTimestamps: true,
    });
  }

  /** The ignored files that the checkout's own git has, as after `git add -f` or `git mv`. */
  async #forcedIn(): Promise<string[]> {
    const own = join(this.top, ".git/index");
    const ignored = ["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"];
    const listing = stat(own)?.isFile()
      ? await this.git(ignored, undefined, own).catch(() => "")
      : "";
    return pathsIn(listing).filter((path) => stat(join(this.top, path))?.isDirectory() === false);
  }

  /** What git tracked stays tracked when it moves, though its new name is ignored. */
  #movedAmong(ignored: readonly string[], changed: readonly string[]): string[] {
    const gone = changed.filter((path) => !stat(join(this.top, path)));
    const names = new Set(gone.map((path) => basename(path)));
    return ignored.filter((path) =>
      names.has(basename(path)) && stat(join(this.top, path))?.isFile()
    );
  }

  #whyRefused(path: string, masker: Masker): string | undefined {
    const info = stat(join(this.top, path));
    if (path.endsWith("/")) return "it is a repository of its own";
    if (!info?.isFile()) return undefined;
    if (info.size > LARGEST_FILE) return "it is over 100 MB";
    try {
      return masker.findsKnownIn(readFileSync(join(this.top, path)))
        ? "it holds one of your secrets"
        : undefined;
    } catch {
      return "it cannot be read";
    }
  }

  /**
   * The user's `git gc` does not know this index, and may prune what only it names. Entering such a
   * file anew makes it look changed, so that it is stored again. Returns whether there were any.
   */
  async #markPruned(): Promise<boolean> {
    const entries = pathsIn(await this.git(["ls-files", "-z", "--stage"]))
      .filter((entry) => !entry.startsWith(SUBMODULE_MODE));
    const objects = entries.map((entry) => `${entry.split(" ")[1]}\n`).join("");
    const answers = (await this.git(["cat-file", "--batch-check"], objects)).split("\n");
    const pruned = entries.filter((_, at) => answers[at]?.endsWith(" missing"));
    if (pruned.length === 0) return false;
    await this.git(["update-index", "-z", "--index-info"], `${pruned.join("\0")}\0`);
    return true;
  }

  /** Stores the files as they are. */
  async stage(masker: Masker): Promise<Staged> {
    try {
      return await this.#stageChanged(masker);
    } catch (error) {
      if (!await this.#markPruned().catch(() => false)) throw error;
      return await this.#stageChanged(masker);
    }
  }

  /** Git is told each path, so it never looks into another repository. */
  async #stageChanged(masker: Masker): Promise<Staged> {
    const { git, programs, policy } = this.project;
    rmSync(join(this.folder, `${this.index}.lock`), { force: true });
    const list = async (...flags: string[]) =>
      pathsIn(await this.git(["ls-files", "-z", ...flags]));
    const [modified, added, ignoredAll, forced] = await Promise.all([
      this.git(["diff-files", "-z", "--name-only", "--ignore-submodules=all"]).then(pathsIn),
      list("--others", "--exclude-standard"),
      list("--others", "--ignored", "--exclude-standard", "--directory"),
      this.#forcedIn(),
    ]);
    const lent = new Set(readText(join(this.folder, "lent"), 64)?.split("\0"));
    const isNobodysWork = (path: string) => lent.has(path) || isRegenerated(join(this.top, path));
    const ignored = ignoredAll.map((path) => path.replace(/\/$/, "")).filter((path) =>
      !LITTER.test(path) && ![path, ...foldersAbove(path)].some(isNobodysWork)
    );
    const tracked = [...forced, ...this.#movedAmong(ignoredAll, modified)];
    const isProgram = (path: string) =>
      programs.some((program) => isWithin(join(gitTop(git), path), program));
    const candidates = [...new Set([...modified, ...added, ...tracked])].filter((path) =>
      !isProgram(path)
    );

    const refused = new Map<string, string>();
    const wasTracked = new Set([
      ...modified,
      ...this.#movedAmong(added, modified),
      ...tracked,
    ]);
    for (const path of candidates) {
      const isGuarded = !wasTracked.has(path) &&
        /(^|\/)(\.terra\/|\.env(\.(?!example|sample|template)[^/]*)?$)/.test(path) &&
        policy.settings.hidden.length > 0;
      const why = isGuarded ? "it is a hidden file" : this.#whyRefused(path, masker);
      if (why) refused.set(path.replace(/\/$/, ""), why);
    }
    const present = candidates.filter((path) => stat(join(this.top, path)));
    for (const path of git.behindClosedFilters(present, this.#options())) {
      refused.set(path, "it would go through a git filter, which tasks do not run");
    }
    const paths = candidates.filter((path) => !refused.has(path.replace(/\/$/, "")));
    await this.git(
      ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"],
      paths.join("\0"),
    );
    const tree = (await this.git(["write-tree"])).trim();
    const staged = new Set(paths.flatMap((path) => [path, ...foldersAbove(path)]));
    return { tree, refused, ignored: ignored.filter((path) => !staged.has(path)) };
  }

  /** The tree of a checkout in which a task is still at work. */
  async peek(masker: Masker): Promise<string> {
    const copy = `index-${crypto.randomUUID()}`;
    cpSync(join(this.folder, this.index), join(this.folder, copy), { preserveTimestamps: true });
    try {
      return (await new CheckoutFiles(this.project, this.folder, copy).stage(masker)).tree;
    } finally {
      rmSync(join(this.folder, copy), { force: true });
    }
  }
}

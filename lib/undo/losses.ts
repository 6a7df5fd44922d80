import { readdirSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { byteSize, count, hashOf, isWithin, stat } from "../base/mod.ts";
import type { GitRisk } from "../caging/mod.ts";
import type { PathFact } from "../config/mod.ts";
import { CACHE_FOLDER, isRegenerated, type Tree } from "../workspace/mod.ts";
import type { Checkpoints } from "./checkpoints.ts";
import { Coverage } from "./coverage.ts";
import { FILE_LIMIT, hashIn, kindOf, LARGEST_SAVED, stateAt } from "./states.ts";

const MOST_COUNTED = 20_000;

function sizeOf(folder: string): string | undefined {
  const pending = [folder];
  let files = 0;
  let bytes = 0;
  for (let path = pending.pop(); path && files < MOST_COUNTED; path = pending.pop()) {
    const info = stat(path);
    if (info?.isDirectory()) {
      for (const name of readdirSync(path)) pending.push(join(path, name));
    } else files++, bytes += info?.size ?? 0;
  }
  return files === 0
    ? undefined
    : `${pending.length > 0 ? "over " : ""}${count(files, "file")}, ${byteSize(bytes)}`;
}

/**
 * Works out what a change would destroy for good, or would take from the user's uncommitted work.
 */
export class Losses {
  #unsaved: string[] | undefined;

  /** `checkpoints` is absent where nothing has run, as in `cage check`. */
  constructor(
    private readonly tree: Tree,
    private readonly checkpoints?: Checkpoints,
  ) {}

  /** Whether an ignored folder is made neither by a tool nor by the agent. */
  #isUsers(folder: string): boolean {
    return !isRegenerated(this.tree.absolute(folder)) && !this.checkpoints?.madeFolders.has(folder);
  }

  /** Whether an ignored folder is data of the user's that is beyond undo's budget. */
  #isUnsaved(folder: string): boolean {
    if (!this.#isUsers(folder)) return false;
    this.#unsaved ??= new Coverage(this.tree).ofData(this.tree.walk()).unsaved;
    return this.#unsaved.includes(folder);
  }

  #ignoredFolder(path: string, top = path): string[] {
    const size = this.#isUnsaved(top) ? sizeOf(this.tree.absolute(path)) : undefined;
    return size ? [`${path}/ (ignored; ${size})`] : [];
  }

  oversized(real: string, shown: string): string[] {
    const size = stat(real)?.size ?? 0;
    const isOpaque = size > FILE_LIMIT && this.checkpoints?.isUnsaved(shown);
    if (size > LARGEST_SAVED || isOpaque) {
      return [`${shown} (${byteSize(size)}, too large to checkpoint)`];
    }
    const { store } = this.checkpoints ?? {};
    if (!store || store.room().take(size)) return [];
    const state = stateAt(real, hashOf);
    const isSaved = kindOf(state) !== "file" || store.has(hashIn(state));
    return isSaved ? [] : [`${shown} (not saved, since the disk is full, or nearly)`];
  }

  /** What removing or overwriting `path` would lose. */
  ofPath({ real, shown, type, zone }: PathFact): string[] {
    if (zone !== "workspace" || type === "missing") return [];
    const path = shown === "." ? "" : shown;
    if (/(^|\/)\.git(\/|$)/.test(path)) {
      return path.endsWith(".lock") ? [] : [`${shown} (git's own state)`];
    }
    const ignored = this.tree.git.tracked.has(path)
      ? undefined
      : this.tree.ignoredFolderOf(type === "folder" ? path : dirname(path));
    if (ignored && !this.#isUnsaved(ignored)) return this.#historyIn(ignored, path);
    if (ignored) {
      return type === "folder"
        ? this.#ignoredFolder(path, ignored)
        : [`${shown} (in the ignored folder ${ignored}/)`];
    }
    if (type !== "folder") return this.oversized(real, shown);
    const listings = this.tree.walk(path);
    return [
      ...[path, ...listings.flatMap(({ folders }) => folders)].filter((folder) =>
        stat(join(this.tree.absolute(folder), ".git"))?.isDirectory()
      )
        .map((folder) => `${join(folder, ".git")}/ (git history)`),
      ...listings.flatMap(({ ignoredFolders }) => ignoredFolders).flatMap((folder) =>
        this.#ignoredFolder(folder)
      ),
      ...listings.flatMap(({ files, ignoredFiles }) => [...files, ...ignoredFiles]).flatMap((
        file,
      ) => this.oversized(this.tree.absolute(file), file)),
    ];
  }

  /** A clone in an ignored folder has commits that no checkpoint holds. */
  #historyIn(ignored: string, path: string): string[] {
    return this.#isUsers(ignored) && stat(this.tree.absolute(`${path}/.git`))?.isDirectory()
      ? [`${path}/.git/ (git history)`]
      : [];
  }

  /** Of files that differ from git's, those whose differences are not the agent's alone. */
  #usersWork(paths: string[]): string[] {
    const { workspace } = this.tree.policy;
    const agents = new Map(
      this.checkpoints?.changedInSession().map((change) => [change.path, change]),
    );
    return paths.map((path) => isWithin(path, workspace) ? path.slice(workspace.length + 1) : path)
      .filter((path) => {
        const change = agents.get(path);
        const real = resolve(workspace, path);
        if (!change || change.after !== stateAt(real, hashOf)) return true;
        const committed = this.tree.git.blob("HEAD", basename(real), dirname(real));
        return change.before !== "" && !(committed && change.before.endsWith(hashOf(committed)));
      });
  }

  ofGit(risk: GitRisk): { discards?: string[]; losses?: string[]; removes?: string[] } {
    const { git } = this.tree;
    const { cwd } = risk;
    if (git.ask(["rev-parse", "--git-dir"], cwd) === undefined) {
      return git.top && isWithin(cwd, git.top) && stat(cwd)
        ? { losses: ["whatever it would discard (git could not say what)"] }
        : {};
    }
    const lines = (args: string[]) => git.ask(args, cwd)?.split("\n").filter(Boolean) ?? [];
    switch (risk.kind) {
      case "discard": {
        const dirty = (git.status(cwd, risk.paths, false) ?? git.status(cwd, [":/"], false) ?? [])
          .map(({ path }) => path);
        return {
          discards: this.#usersWork(dirty),
          losses: dirty.flatMap((path) => this.oversized(path, basename(path))),
        };
      }
      case "clean": {
        // The same command as a dry run: git knows best what it would remove.
        const args = risk.args.filter((arg) => !/^--(quiet|interactive|no-dry)/.test(arg))
          .map((arg) => /^-[dfqixX]+$/.test(arg) ? arg.replace(/[qi]/g, "n") : arg);
        const removes = lines(["-c", "core.quotePath=false", "clean", "-n", ...args])
          .flatMap((line) => /^Would remove (.*?)\/?$/.exec(line)?.slice(1) ?? []).map((path) =>
            resolve(cwd, path)
          )
          .filter((path) => !/\/\.terra(\/|$)/.test(path) && !CACHE_FOLDER.test(path));
        const untracked = git.status(cwd)?.filter(({ code, path }) =>
          code === "??" && removes.some((top) => isWithin(path, top))
        );
        return { removes, discards: this.#usersWork(untracked?.map(({ path }) => path) ?? []) };
      }
      case "drop-stash": {
        const wanted = risk.stash?.replace(/^\d+$/, "stash@{$&}").replace(
          /^stash@(\d+)$/,
          "stash@{$1}",
        );
        return {
          losses: lines(["stash", "list"]).filter((line) => !wanted || line.startsWith(wanted)).map(
            (line) => `the stash "${line}"`,
          ),
        };
      }
      case "move-ref": {
        const [name = risk.ref] = lines([
          "rev-parse",
          "--symbolic-full-name",
          "--verify",
          "--end-of-options",
          risk.ref,
        ]);
        const others = lines(["for-each-ref", "--format=%(refname)"]).filter((ref) =>
          ref !== name && ref !== "refs/stash"
        );
        if (risk.ref.startsWith("-") || risk.to?.startsWith("-")) return {};
        const orphans = lines([
          "log",
          "--format=%h %s",
          risk.ref,
          "--not",
          ...others.slice(0, 5000),
          ...risk.to ? [risk.to] : [],
          "--",
        ]);
        return {
          losses: orphans.length > 0
            ? [`${count(orphans.length, "commit")} that only ${name} has (${orphans[0]})`]
            : [],
        };
      }
      case "rewrite":
        return { losses: [risk.what] };
    }
  }
}

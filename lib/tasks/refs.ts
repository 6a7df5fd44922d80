import { basename } from "node:path";
import type { Git } from "../git/mod.ts";
import { TRAILER } from "./history.ts";
import type { Delivery, Task } from "./task.ts";

const PRIVATE = "refs/terra-work";

/**
 * One task's refs, as they were when they were read. Each commit that Terra makes for it has a
 * private ref, which keeps it from `git gc`, and tells it from a person's commit on the branch.
 */
export class TaskRefs {
  /** Git cannot have `terra/ID` beside a branch that is called `terra`. */
  readonly branch: string;
  readonly #own: Map<string, string>;

  constructor(
    private readonly git: Git,
    private readonly task: Task,
    private readonly all: Map<string, string>,
  ) {
    const { id } = task;
    const hasOtherName = all.has(`refs/heads/terra-${id}`) || all.has("refs/heads/terra");
    this.branch = hasOtherName ? `terra-${id}` : `terra/${id}`;
    this.#own = new Map([...all].filter(([name]) => name.startsWith(`${PRIVATE}/${id}/`)));
  }

  static readAll(git: Git): Map<string, string> {
    const patterns = [PRIVATE, "refs/heads/terra", "refs/heads/terra-*"];
    const listing = git.top &&
      git.ask(["for-each-ref", "--format=%(refname) %(objectname)", ...patterns]);
    return new Map(
      listing?.split("\n").filter(Boolean).map((line) => line.split(" ") as [string, string]),
    );
  }

  static of(git: Git, task: Task): TaskRefs {
    return new TaskRefs(git, task, TaskRefs.readAll(git));
  }

  get branchTip(): string | undefined {
    return this.all.get(`refs/heads/${this.branch}`);
  }

  get #delivered(): Delivery | undefined {
    return this.task.delivery ?? this.task.request.again?.delivery;
  }

  get #tries(): number {
    return Math.max(0, ...this.#own.keys().map((name) => Number(basename(name)) || 0));
  }

  /** The newest commit that Terra made. An earlier release kept no ref but the branch. */
  get latest(): string | undefined {
    const { commit } = this.#delivered ?? {};
    const kept = this.#own.get(`${PRIVATE}/${this.task.id}/${this.#tries}`);
    return kept ??
      (commit && (commit === this.branchTip || this.git.commitOf(commit)) ? commit : undefined);
  }

  /** What its last try began from. */
  get base(): string | undefined {
    return this.#own.get(`${PRIVATE}/${this.task.id}/base`);
  }

  isKept(commit: string): boolean {
    return this.#own.entries().some(([name, kept]) => kept === commit && basename(name) !== "base");
  }

  isOwn(commit: string): boolean {
    return this.isKept(commit) || commit === this.#delivered?.commit;
  }

  /** Where its work is: the branch if a person has moved that, and else Terra's newest commit. */
  async tip(): Promise<string | undefined> {
    const { branchTip, latest } = this;
    if (!branchTip || !latest || this.isOwn(branchTip)) return latest ?? branchTip;
    return await this.git.isAncestor(branchTip, latest) ? latest : branchTip;
  }

  /** The commits on the branch that Terra did not make, and that no other branch has. */
  peoplesCommits(): string[] {
    const { branchTip, branch } = this;
    if (!branchTip) return [];
    const others = [
      "HEAD",
      "--exclude=terra/*",
      `--exclude=${branch}`,
      "--branches",
      "--remotes",
      "--tags",
    ];
    const listing = this.git.ask([
      "log",
      `--format=%H %(trailers:key=${TRAILER},valueonly,separator=%x20)`,
      branchTip,
      "--not",
      ...others,
      ...this.base ? [this.base] : [],
      "--",
    ]);
    // It may have been built on another task, which has been dropped since.
    const isAnotherTasks = (id?: string) => Boolean(id) && id !== this.task.id;
    return (listing?.split("\n") ?? []).map((line) => line.split(" "))
      .flatMap(([commit, id]) =>
        commit && !this.isOwn(commit) && !isAnotherTasks(id) ? commit : []
      );
  }

  async #update(name: string, commit: string): Promise<void> {
    await this.git.call(["update-ref", name, commit]);
    this.all.set(name, commit);
    this.#own.set(name, commit);
  }

  async pinBase(commit: string): Promise<void> {
    if (commit !== this.base) await this.#update(`${PRIVATE}/${this.task.id}/base`, commit);
  }

  /** Makes it the newest. */
  async keep(commit: string): Promise<void> {
    const name = `${PRIVATE}/${this.task.id}/${this.#tries + 1}`;
    if (commit !== this.latest || this.#tries === 0) await this.#update(name, commit);
  }

  /** For work that must not be lost, and must not stand for the task either. Returns its ref. */
  async keepAside(commit: string): Promise<string> {
    const name = `${PRIVATE}/${this.task.id}/aside-${commit.slice(0, 12)}`;
    await this.#update(name, commit);
    return name;
  }

  get isCheckedOut(): boolean {
    const worktrees = this.branchTip && this.git.ask(["worktree", "list", "--porcelain"]);
    return Boolean(worktrees?.split("\n").includes(`branch refs/heads/${this.branch}`));
  }

  /**
   * Moves the branch, or removes it, but only from where it was when it was read, and never off a
   * person's commit or from under their files. Returns whether it is there now.
   */
  async moveBranch(commit: string | null): Promise<boolean> {
    const { branchTip, git } = this;
    if ((branchTip ?? null) === commit) return true;
    const dropsNothing = !branchTip || this.isOwn(branchTip) ||
      (commit && await git.isAncestor(branchTip, commit));
    if (!dropsNothing || this.isCheckedOut) return false;
    const name = `refs/heads/${this.branch}`;
    const change = commit ? [name, commit] : ["-d", name];
    const { code } = await git.run(["update-ref", ...change, branchTip ?? ""]);
    if (code === 0 && commit) this.all.set(name, commit);
    return code === 0;
  }

  async removeAll(): Promise<void> {
    const names = [...this.#own.keys(), ...this.branchTip ? [`refs/heads/${this.branch}`] : []];
    if (names.length === 0) return;
    await this.git.call(["update-ref", "--stdin"], {
      input: names.map((name) => `delete ${name}\n`).join(""),
    });
  }
}

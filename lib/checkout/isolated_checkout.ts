import { cpSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import {
  invalid,
  isWithin,
  Lease,
  removeTree,
  stat,
  TerraError,
  writeAtomic,
} from "../base/mod.ts";
import { type Isolation, type Places, realPath, type Rules } from "../config/mod.ts";
import { Git, gitTop } from "../git/mod.ts";
import { type Project, surveyWorkspace } from "../workspace/mod.ts";
import { lend, listIgnored } from "./borrow.ts";
import { CheckoutFiles } from "./checkout_files.ts";
import { copyFiles, copyFolder } from "./copy.ts";
import { makeGitFolder, objectsOf } from "./git_folder.ts";
import { copyOrReuse, keepCopiesIn } from "./kept_copies.ts";
import { relocate } from "./relocate.ts";
import { checkOutSubmodules } from "./submodules.ts";
import { throwAway } from "./trash.ts";

export const checkoutsFolder = ({ terraHome }: Pick<Places, "terraHome">): string =>
  join(terraHome, "checkouts");

const asPattern = (path: string) => `/${path.replace(/[*?[\\ ]/g, "\\$&")}`;

/** The files of one commit, apart from the user's, with the user's installed dependencies. */
export class IsolatedCheckout implements Isolation, AsyncDisposable {
  readonly folder: string;
  readonly top: string;
  readonly origin: string;
  readonly files: CheckoutFiles;
  #objects: string;
  #borrowed: string[] = [];
  #isAbandoned = false;
  /** All that it has of the user's ignored files, as layers or as copies. */
  #lent: string[] = [];

  private constructor(private readonly project: Project, private readonly lease: Lease) {
    this.folder = lease.path;
    this.origin = gitTop(project.git);
    this.files = new CheckoutFiles(project, this.folder);
    this.top = this.files.top;
    this.#objects = objectsOf(project.git);
  }

  get objects(): string {
    return this.#objects;
  }

  get borrowed(): readonly string[] {
    return this.#borrowed;
  }

  static async create(
    project: Project,
    name: string,
    commit: string,
    branch: string,
  ): Promise<IsolatedCheckout> {
    const lease = await Lease.take(join(checkoutsFolder(project.places), name));
    if (!lease) {
      throw new TerraError(
        `Another Terra is still at work in the checkout ${name}. Stop it, or wait.`,
      );
    }
    try {
      removeTree(lease.path);
      const checkout = new IsolatedCheckout(project, lease);
      await checkout.#fill(commit, branch);
      return checkout;
    } catch (error) {
      lease[Symbol.dispose]();
      throw error;
    }
  }

  /** Makes the workspace's files the user's own, byte for byte, whatever git would convert. */
  async mirrorWorkingTree(): Promise<void> {
    const { tree, git, places: { workspace } } = this.project;
    const own = this.pathOf(workspace);
    const committed = (await this.files.git(["ls-files", "-z"])).split("\0").map((path) =>
      join(this.origin, path)
    );
    for (const path of committed.filter((one) => isWithin(one, workspace) && !stat(one))) {
      rmSync(this.pathOf(path), { force: true, recursive: true });
    }
    await copyFiles(tree, own);
    await git.run(["update-index", "-q", "--refresh"], { cwd: this.top });
  }

  async copyBorrowed(isMounted: boolean): Promise<void> {
    const { origin, top } = this;
    for (const path of this.#borrowed.splice(0)) {
      // What is there already was installed by a task, and is newer.
      const newer = join(this.folder, "newer");
      renameSync(join(top, path), newer);
      await copyOrReuse(join(origin, path), join(top, path), this.project.places.terraHome);
      await copyFolder(newer, join(top, path));
      removeTree(newer);
    }
    if (!isMounted) relocate(top, origin, this.#lent.splice(0));
  }

  async #fill(commit: string, branch: string): Promise<void> {
    const { project, folder, top, origin, objects } = this;
    mkdirSync(top, { recursive: true });
    symlinkSync(objects, join(folder, "objects"));
    if (stat(join(objects, "../lfs"))) symlinkSync(join(objects, "../lfs"), join(folder, "lfs"));
    const steps = [
      listIgnored(project.git, origin),
      makeGitFolder(project.git, top, { commit, branch, objects: join(folder, "objects") }),
      this.files.git(["read-tree", "-u", "--reset", commit]),
    ] as const;
    await Promise.allSettled(steps);
    const [ignored] = await Promise.all(steps);
    cpSync(join(folder, "index"), join(top, ".git/index"), { preserveTimestamps: true });
    await checkOutSubmodules(project.git, commit, origin, top);
    this.#lent = ignored;
    this.#borrowed = await lend(ignored, project, origin, top);
    // Hooks and servers run unconfined, so they must be the very files that the user trusted.
    for (const program of project.programs) {
      const own = this.pathOf(program);
      if (realPath(dirname(own), "/").real !== dirname(own)) {
        throw new TerraError(`In ${commit.slice(0, 12)}, a link leads to ${program}.`);
      }
      removeTree(own);
      cpSync(program, own, { recursive: true, verbatimSymlinks: true });
    }
    const { git, places } = project;
    const usersOwn = [
      git.excludesFile(places.home),
      join(objects, "../info/exclude"),
    ];
    const lent = [...ignored, ...project.programs.map((path) => relative(origin, path))].map(
      asPattern,
    );
    const excludes = [
      ...usersOwn.map((file) => stat(file) ? readFileSync(file, "utf8") : ""),
      ...lent,
    ].join("\n");
    writeAtomic(join(top, ".git/info/exclude"), excludes, 0o644);
    writeAtomic(
      join(folder, "excludes"),
      ["node_modules/", ".venv/", "__pycache__/", excludes].join("\n"),
    );
    writeAtomic(join(folder, "lent"), ignored.join("\0"));
  }

  /** A path of the user's checkout, in this one. */
  pathOf(path: string): string {
    const { top, origin } = this;
    return isWithin(path, origin) ? top + path.slice(origin.length) : path;
  }

  /** The user's rules, for these files. */
  async adopt(rules: Rules): Promise<Project> {
    const { places, constitution, programs } = rules;
    const workspace = this.pathOf(places.workspace);
    const cwd = this.pathOf(places.cwd);
    if (realPath(cwd, "/").real !== cwd) {
      throw invalid(
        `In the task's commit, ${places.cwd} is a link. Start from the folder above it.`,
      );
    }
    mkdirSync(cwd, { recursive: true });
    const writable = constitution.sandbox.writable.map((path) =>
      this.pathOf(this.project.policy.absolute(path))
    );
    const root = isWithin(this.project.policy.root, this.origin)
      ? this.pathOf(this.project.policy.root)
      : this.top;
    const own = {
      ...rules,
      places: { ...places, workspace, cwd, isolation: this },
      constitution: {
        ...constitution,
        sandbox: { ...constitution.sandbox, writable, root, publish: [] },
      },
      programs: programs.map((path) => this.pathOf(path)),
    };
    return surveyWorkspace(own, await Git.open(workspace));
  }

  /**
   * Takes from the checkout's git all but its one commit, so that neither later history nor a ref
   * leads to an answer. Call it before any session opens there.
   */
  async seal(commit: string): Promise<void> {
    const { folder, top, project: { git } } = this;
    const objects = await git.text(["rev-list", "--objects", "--no-walk", commit]);
    const pack = await git.call(["pack-objects", "-q", "--stdout"], { input: `${objects}\n` });
    rmSync(join(folder, "objects"));
    rmSync(join(folder, "lfs"), { force: true });
    this.#objects = join(folder, "sealed", "objects");
    for (const empty of [this.#objects, join(folder, "objects"), join(top, ".git/objects/pack")]) {
      mkdirSync(empty, { recursive: true });
    }
    writeAtomic(join(top, ".git/packed-refs"), "", 0o644);
    writeAtomic(join(top, ".git/shallow"), `${commit}\n`, 0o644);
    await git.call(["index-pack", "--stdin"], { cwd: top, input: pack });
  }

  /** Gives it up with all its files, for whoever sweeps up after dead workers. */
  abandon(): void {
    this.#isAbandoned = true;
    this.lease.release();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    if (this.#isAbandoned) return;
    keepCopiesIn(this.folder);
    // What cannot be thrown away, as on a full disk, the lease removes.
    await throwAway(this.folder, this.project.places.terraHome).catch(() => {});
    this.lease[Symbol.dispose]();
  }
}

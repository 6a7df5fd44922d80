import { cpSync, mkdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, dirname, join, relative } from "node:path";
import {
  invalid,
  isWithin,
  type Lock,
  removeTree,
  stat,
  TerraError,
  tryLock,
  writeAtomic,
} from "../base/mod.ts";
import { type Isolation, type Places, realPath, type Rules } from "../config/mod.ts";
import { Git, gitTop } from "../git/mod.ts";
import { type Project, surveyWorkspace } from "../workspace/mod.ts";
import { lend, listIgnored } from "./borrow.ts";

/** Of the user's settings, what the checkout's own git should go by. */
const COPIED_SETTINGS =
  /^(user\.(name|email)|core\.(autocrlf|eol|filemode|symlinks|ignorecase)|extensions\.objectformat|filter\.lfs\.\w+)$/;
const WHOLE_TREE = [
  "core.sparseCheckout=false",
  "core.splitIndex=false",
  "core.untrackedCache=false",
  "checkout.workers=0",
]
  .flatMap((setting) => ["-c", setting]);

export const checkoutsFolder = ({ terraHome }: Pick<Places, "terraHome">): string =>
  join(terraHome, "checkouts");

const asPattern = (path: string) => `/${path.replace(/[*?[\\ ]/g, "\\$&")}`;

/**
 * A `.git` of its own, so that the user's refs and stash are out of reach. It only borrows the
 * objects.
 */
async function makeGitFolder(
  git: Git,
  { folder, top, objects }: Isolation,
  commit: string,
  branch: string,
): Promise<void> {
  const [refs, settings] = await Promise.all([
    git.text([
      "for-each-ref",
      "--format=%(objectname) %(refname)",
      "refs/heads",
      "refs/tags",
      "refs/remotes",
    ]),
    git.text(["config", "--local", "-z", "--list"]),
  ]);
  const copied = settings.split("\0").map((entry) => entry.split("\n")).filter((
    [key = "", value],
  ) => value && COPIED_SETTINGS.test(key));
  const lines = copied.map(([key = "", value]) =>
    key.replace(
      /^(.*)\.(\w+)$/,
      (_, section, name) => `[${section}]\n${name} = ${JSON.stringify(value)}`,
    )
  );
  const shallow = join(objects, "../shallow");
  const files = {
    "HEAD": `ref: refs/heads/${branch}\n`,
    "config": [`[core]\nrepositoryformatversion = 1\nbare = false`, ...lines, ""].join("\n"),
    "packed-refs": refs.split("\n").filter((line) => line && !line.includes(" refs/heads/terra/"))
      .map((line) => `${line}\n`).join(""),
    [`refs/heads/${branch}`]: `${commit}\n`,
    "objects/info/alternates": `${join(folder, "objects")}\n`,
    ...stat(shallow) && { shallow: readFileSync(shallow, "utf8") },
  };
  for (const [name, text] of Object.entries(files)) {
    writeAtomic(join(top, ".git", name), text, 0o644);
  }
  mkdirSync(join(top, ".git/hooks"));
  symlinkSync(objects, join(folder, "objects"));
  if (stat(join(objects, "../lfs"))) symlinkSync(join(objects, "../lfs"), join(folder, "lfs"));
}

/**
 * Takes from the checkout's git all but its one commit, so that neither later history nor a ref
 * leads to an answer.
 */
async function seal(git: Git, isolation: Isolation, commit: string): Promise<void> {
  const { folder, top } = isolation;
  const objects = await git.text(["rev-list", "--objects", "--no-walk", commit]);
  const pack = await git.call(["pack-objects", "-q", "--stdout"], { input: `${objects}\n` });
  rmSync(join(folder, "objects"));
  rmSync(join(folder, "lfs"), { force: true });
  isolation.objects = join(folder, "sealed", "objects");
  for (
    const empty of [isolation.objects, join(folder, "objects"), join(top, ".git/objects/pack")]
  ) {
    mkdirSync(empty, { recursive: true });
  }
  writeAtomic(join(top, ".git/packed-refs"), "", 0o644);
  writeAtomic(join(top, ".git/shallow"), `${commit}\n`, 0o644);
  await git.call(["index-pack", "--stdin"], { cwd: top, input: pack });
}

/** The files of one commit, apart from the user's, with the user's installed dependencies. */
export class IsolatedCheckout implements AsyncDisposable {
  private constructor(
    private readonly project: Project,
    readonly isolation: Isolation,
    private readonly lock: Lock,
  ) {}

  /**
   * `undefined` if a running Terra has the checkout of that name. Its folder may hold what a killed
   * one left.
   */
  static async claim(project: Project, name: string): Promise<IsolatedCheckout | undefined> {
    const origin = gitTop(project.git);
    const folder = join(checkoutsFolder(project.places), name);
    mkdirSync(dirname(folder), { recursive: true, mode: 0o700 });
    const lock = await tryLock(`${folder}.lock`);
    const objects = realPath("objects", project.git.folders.at(-1) ?? origin).real;
    const isolation = {
      folder,
      top: join(folder, "files", basename(origin)),
      origin,
      objects,
      borrowed: [],
    };
    return lock && new IsolatedCheckout(project, isolation, lock);
  }

  static async create(
    project: Project,
    name: string,
    commit: string,
    branch: string,
  ): Promise<IsolatedCheckout> {
    const checkout = await IsolatedCheckout.claim(project, name);
    if (!checkout) {
      throw new TerraError(
        `Another Terra is still at work in the checkout ${name}. Stop it, or wait.`,
      );
    }
    try {
      await checkout.#fill(commit, branch);
      return checkout;
    } catch (error) {
      await checkout[Symbol.asyncDispose]();
      throw error;
    }
  }

  /**
   * The user's git, on these files and an index that no command can reach. What it stores is in the
   * user's repository.
   */
  #git(args: string[]): Promise<string> {
    const { folder, top } = this.isolation;
    const { git } = this.project;
    const env = {
      GIT_DIR: git.folders[0],
      GIT_WORK_TREE: top,
      GIT_INDEX_FILE: join(folder, "index"),
    };
    return git.text(
      [...WHOLE_TREE, "-c", `core.excludesFile=${join(folder, "excludes")}`, ...args],
      { cwd: top, env },
    );
  }

  async #fill(commit: string, branch: string): Promise<void> {
    const { project, isolation } = this;
    const { folder, top, origin } = isolation;
    removeTree(folder);
    mkdirSync(top, { recursive: true });
    const steps = [
      listIgnored(project, origin),
      makeGitFolder(project.git, isolation, commit, branch),
      this.#git(["read-tree", "-u", "--reset", commit]),
    ] as const;
    await Promise.allSettled(steps);
    const [ignored] = await Promise.all(steps);
    cpSync(join(folder, "index"), join(top, ".git/index"), { preserveTimestamps: true });
    isolation.borrowed = await lend(ignored, project, origin, top);
    // Hooks and servers run unconfined, so they must be the very files that the user trusted.
    for (const program of project.programs) {
      const own = this.pathOf(program);
      if (realPath(dirname(own), "/").real !== dirname(own)) {
        throw new TerraError(`In ${commit.slice(0, 12)}, a link leads to ${program}.`);
      }
      removeTree(own);
      cpSync(program, own, { recursive: true, verbatimSymlinks: true });
    }
    const { git, places, constitution } = project;
    const usersOwn = [
      git.excludesFile(places.home),
      join(isolation.objects, "../info/exclude"),
    ];
    const lent = [...ignored, ...project.programs.map((path) => relative(origin, path))].map(
      asPattern,
    );
    const excludes = [
      ...usersOwn.map((file) => stat(file) ? readFileSync(file, "utf8") : ""),
      ...lent,
    ].join("\n");
    writeAtomic(join(top, ".git/info/exclude"), excludes, 0o644);
    const hidden = constitution.sandbox.hidden.map((pattern) => pattern.replace(/^\.?\//, "**/"));
    const never = [
      ...hidden,
      "!.env.example",
      "!.env.sample",
      "!.env.template",
      ".terra/",
      "node_modules/",
      ".venv/",
      "__pycache__/",
    ];
    writeAtomic(join(folder, "excludes"), [...never, excludes].join("\n"));
  }

  /** A path of the user's checkout, in this one. */
  pathOf(path: string): string {
    const { top, origin } = this.isolation;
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
    const root = isWithin(this.project.policy.root, this.isolation.origin)
      ? this.pathOf(this.project.policy.root)
      : this.isolation.top;
    const own = {
      ...rules,
      places: { ...places, workspace, cwd, isolation: this.isolation },
      constitution: {
        ...constitution,
        sandbox: { ...constitution.sandbox, writable, root, publish: [] },
      },
      programs: programs.map((path) => this.pathOf(path)),
    };
    return { ...own, ...surveyWorkspace(own, await Git.open(workspace)) };
  }

  /** Before any session opens in it. */
  seal(commit: string): Promise<void> {
    return seal(this.project.git, this.isolation, commit);
  }

  /** Makes the files those of another commit. */
  async moveTo(commit: string): Promise<void> {
    await this.#git(["update-index", "-q", "--refresh"]).catch(() => {});
    await this.#git(["read-tree", "-u", "--reset", commit]);
  }

  /**
   * The tree of the files as they are, stored in the user's repository. No command may be running.
   */
  async tree(): Promise<string> {
    const spared = this.project.programs.map((path) => relative(this.isolation.origin, path));
    const before = spared.length > 0 ? await this.#git(["write-tree"]) : "";
    rmSync(join(this.isolation.folder, "index.lock"), { force: true });
    await this.#git(["add", "--all"]);
    if (before) await this.#git(["--literal-pathspecs", "reset", "-q", before, "--", ...spared]);
    return await this.#git(["write-tree"]);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    const { folder } = this.isolation;
    await rm(folder, { recursive: true, force: true }).catch(() => removeTree(folder));
    rmSync(`${folder}.lock`, { force: true });
    this.lock.release();
  }

  /** Leaves its folder as it is. */
  release(): void {
    this.lock.release();
  }
}

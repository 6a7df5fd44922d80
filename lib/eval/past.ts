import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { removeTree } from "../base/mod.ts";
import { IsolatedCheckout } from "../checkout/mod.ts";
import { commitTree, gitTop } from "../git/mod.ts";
import type { ShownRun } from "../proof/mod.ts";
import { Repository, type TerraOptions } from "../repository/mod.ts";
import { isTestFile, type Project } from "../workspace/mod.ts";
import { checkOnce } from "./stage.ts";

/**
 * A repository's past commits, as places to run its check. The user's files and refs are never
 * touched.
 */
export class Past {
  private constructor(
    readonly repository: Repository,
    readonly project: Project,
    readonly command: string,
  ) {}

  static async open(folder: string, command: string, options: TerraOptions): Promise<Past> {
    const repository = new Repository({ ...options, folder });
    const project = await repository.look();
    gitTop(project.git);
    return new Past(repository, project, command);
  }

  checkOut(commit: string): Promise<IsolatedCheckout> {
    return IsolatedCheckout.create(this.project, crypto.randomUUID(), commit, "main");
  }

  async run(commit: string, seconds: number, signal: AbortSignal): Promise<ShownRun> {
    await using checkout = await this.checkOut(commit);
    const { workspace, cwd } = this.project.places;
    const check = { command: this.command, folder: relative(workspace, cwd) || "." };
    return await checkOnce(this.repository.within(checkout), check, seconds, signal);
  }

  /** A commit on no branch, with the tests of `tests` and all else of `work`. */
  async withTestsOf(tests: string, work: string): Promise<string> {
    const { git } = this.project;
    const entriesOf = async (tree: string, wantsTests: boolean) =>
      (await git.call(["ls-tree", "-r", "-z", "--full-tree", tree])).toString("latin1").split("\0")
        .filter((entry) =>
          entry && isTestFile(entry.slice(entry.indexOf("\t") + 1)) === wantsTests
        );
    const entries = [...await entriesOf(work, false), ...await entriesOf(tests, true)];
    const folder = mkdtempSync(join(tmpdir(), "terra-index-"));
    try {
      const call = { cwd: gitTop(git), env: { GIT_INDEX_FILE: join(folder, "index") } };
      await git.call(["update-index", "-z", "--index-info"], {
        ...call,
        input: Buffer.from(`${entries.join("\0")}\0`, "latin1"),
      });
      return await commitTree(git, {
        tree: await git.text(["write-tree"], call),
        parents: [tests],
        message: "To judge",
      });
    } finally {
      removeTree(folder);
    }
  }
}

// A local clone whose recent commits a benchmark goes through.
import { resolve } from "node:path";

/** Terra's own idea of a test is what is being measured, so none of this comes from lib/. */
export const TEST_PATH =
  /(^|\/)(tests?|testing|spec|__tests__|testdata)\/|[._](test|spec)\.\w+$|(^|\/)(test_[^/]*\.py|tests\.rs)$/;

export const lines = (text: string): string[] => text.split("\n").filter(Boolean);

export class Clone implements Disposable {
  readonly cwd: string;
  readonly #branch: string;

  constructor(folder: string) {
    this.cwd = resolve(folder);
    if (this.git("status", "--porcelain")) {
      throw new Error(`${this.cwd} has changes. Commit or remove them first.`);
    }
    this.#branch = this.git("branch", "--show-current") || this.git("rev-parse", "HEAD");
  }

  git(...args: string[]): string {
    const { success, stdout, stderr } = Bun.spawnSync(["git", ...args], { cwd: this.cwd });
    if (!success) throw new Error(`git ${args.join(" ")}: ${stderr}`);
    return stdout.toString().trim();
  }

  checkOut(commit: string): void {
    this.git("checkout", "-qf", "--detach", commit);
    this.git("clean", "-qfd");
  }

  changedBy(commit: string): string[] {
    return lines(this.git("diff", "--name-only", "--no-renames", `${commit}^`, commit));
  }

  testsChangedBy(commit: string): string[] {
    return this.changedBy(commit).filter((path) => TEST_PATH.test(path));
  }

  /** The newest first. */
  commitsThatTouchTests(most: number): string[] {
    return lines(
      this.git("rev-list", "--first-parent", "--min-parents=1", "--max-count=2000", "HEAD"),
    ).values()
      .filter((commit) => this.testsChangedBy(commit).length > 0).take(most).toArray();
  }

  [Symbol.dispose](): void {
    this.checkOut(this.#branch);
    this.git("checkout", "-q", this.#branch);
  }
}

import { mkdtemp } from "node:fs/promises";
import { mkdirSync, mkdtempSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { nullBus, removeTree, writeAtomic } from "../base/mod.ts";
import type { Checkout } from "../checkout/mod.ts";
import { type Executor, succeeded } from "../executor/mod.ts";
import { Checker, mixtureOf, type ShownRun } from "../proof/mod.ts";
import { executorAlone, openWorkplace, Repository, type Workplace } from "../repository/mod.ts";
import type { Project } from "../workspace/mod.ts";

const TIMEOUT_SECONDS = 20;

export interface TrialRun {
  passed: boolean;
  output: string;
}

/** A throwaway repository, in which commands and checks take the way that a session's would. */
export class TrialGround implements AsyncDisposable {
  readonly #executor: Executor;
  readonly #signal = new AbortController().signal;

  private constructor(
    private readonly workplace: Workplace,
    /** A folder of the user's, where no command may write. */
    readonly outside: string,
    private readonly resources: AsyncDisposableStack,
  ) {
    this.#executor = executorAlone(workplace, nullBus);
  }

  /** It has a Terra home of its own, so that nothing is left behind. */
  static async open(user: Project, files: Record<string, string>): Promise<TrialGround> {
    await using resources = new AsyncDisposableStack();
    const base = realpathSync(mkdtempSync(join(tmpdir(), "terra-doctor-")));
    resources.defer(() => removeTree(base));
    const folder = join(base, "work");
    // Not in /tmp, of which a command on Linux has one of its own.
    const outside = await mkdtemp("/var/tmp/terra-doctor-").catch(() => base);
    resources.defer(() => removeTree(outside));
    mkdirSync(join(folder, ".terra"), { recursive: true });
    for (const [path, text] of Object.entries(files)) writeAtomic(join(folder, path), text, 0o644);
    if (user.git.program) await user.git.call(["init", "-q", "--template=", folder], { cwd: base });

    const repository = new Repository({ folder, terraHome: join(base, "terra"), sandbox: "on" });
    const project = await repository.look();
    const workplace = resources.use(await openWorkplace(repository, project, { bus: nullBus }));
    return new TrialGround(workplace, outside, resources.move());
  }

  get checkout(): Checkout {
    return this.workplace.checkout;
  }

  /** As a command of the model's, which may write the workspace and use git. */
  async run(command: string): Promise<TrialRun> {
    let passed = false;
    const { text } = await this.#executor.runForUser({
      tool: "check",
      shell: {
        access: { kind: "write", commands: [] },
        command,
        cwd: this.checkout.policy.workspace,
        timeoutSeconds: TIMEOUT_SECONDS,
      },
      describe(outcome) {
        passed = succeeded(outcome);
        return { text: outcome.output };
      },
    }, this.#signal);
    return { passed, output: text.trim() };
  }

  /** As a run of a goal's check: in a view, with each test's result read. */
  check(command: string, folder: string): Promise<ShownRun> {
    const parts = { ...this.workplace, executor: this.#executor };
    return new Checker(parts, { command, folder }, this.#signal).inView({
      name: "control",
      mixture: mixtureOf([], () => undefined),
      footing: { without: [], goesOn: false },
    });
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.resources.disposeAsync();
  }
}

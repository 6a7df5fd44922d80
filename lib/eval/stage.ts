import { type Check, clip, messageOf, nullBus, plain } from "../base/mod.ts";
import type { ProofOptions } from "../log/mod.ts";
import type { ShownRun } from "../proof/mod.ts";
import { openWorkplace, proverAlone, type Repository } from "../repository/mod.ts";
import type { Session } from "../session/mod.ts";

/** Where one trial takes place. */
export interface Stage extends AsyncDisposable {
  repository: Repository;
  goal: ProofOptions;
  /** Before the model is given the task. */
  prepare?(session: Session): Promise<void>;
  /** Judges the files apart from Terra's own verdict, once the session has closed. */
  isSolved(signal: AbortSignal): Promise<boolean>;
}

export const lastWordsOf = ({ output }: ShownRun): string =>
  clip(plain(output).trim().slice(-200), 200);

/** In the sandbox: a task, or a model's solution, is a stranger's code. */
export async function checkOnce(
  repository: Repository,
  check: Check,
  seconds: number,
  signal: AbortSignal,
): Promise<ShownRun> {
  await using workplace = await openWorkplace(repository, await repository.look(), {
    bus: nullBus,
  });
  try {
    return await proverAlone(workplace, nullBus).runOnce(
      check,
      AbortSignal.any([signal, AbortSignal.timeout(seconds * 1000)]),
    );
  } catch (error) {
    signal.throwIfAborted();
    return { exitCode: null, ending: "did not finish", output: messageOf(error) };
  }
}

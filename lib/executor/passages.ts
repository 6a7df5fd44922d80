import { type Masker, TerraError } from "../base/mod.ts";
import type { Facts } from "../caging/mod.ts";
import type { Commands } from "./commands.ts";
import type { Caller } from "./door.ts";
import { applyEdit, planEdit } from "./edits.ts";
import { type FileParts, judgedFile } from "./judged_file.ts";
import { confinementOf } from "./launch.ts";
import type { Clearance, Passage } from "./passage.ts";
import { filesShownBy } from "./shown_files.ts";
import type { AnyTool, CommandOutcome, JudgedFile, PartialCall } from "./tool.ts";

const MOST_ROOM = 50_000;

interface PassageParts extends FileParts {
  masker: Masker;
  commands: Pick<Commands, "run">;
}

/** A call whose arguments have been checked. */
interface ValidCall extends PartialCall {
  id: string;
  caller: Caller;
  signal: AbortSignal;
}

/** About an eighth of the window. */
const roomOf = ({ window }: Caller) => Math.min(MOST_ROOM, (window?.() ?? Infinity) / 2);

export function headOf(
  { id, input, caller, signal }: Omit<ValidCall, "tool">,
  tool: AnyTool,
  masker: Masker,
) {
  const subject = masker.mask(tool.subject(input));
  return {
    id,
    tool: tool.name,
    input,
    action: tool.action(input),
    paged: tool.paged,
    subject,
    caller,
    signal,
  };
}

/**
 * What a call will do once it is let through, with the means that its action calls for and no
 * others.
 */
export function passageOf(call: ValidCall, parts: PassageParts): Passage {
  const { tool, input, caller, signal } = call;
  const { masker, checkpoints, policy, seen, commands } = parts;
  const head = headOf(call, tool, masker);
  const { action } = head;
  const fileOf = ({ path }: Facts) => judgedFile(parts, action, path, caller);

  if ("edit" in tool) {
    const edit = (file: JudgedFile) => applyEdit(planEdit(tool, input, file, masker), file);
    const perform = ({ facts }: Clearance) =>
      checkpoints.editing(() => edit(fileOf(facts)), signal);
    return {
      ...head,
      perform,
      preview: (facts) => planEdit(tool, input, fileOf(facts), masker).diff,
    };
  }

  async function runCommand(clearance: Clearance, timeoutSeconds: number): Promise<CommandOutcome> {
    if (action.kind !== "shell") throw new TerraError("This tool's action is not a command.");
    const launch = {
      ...confinementOf(action, clearance),
      tool: tool.name,
      cwd: policy.settings.cwd,
      timeoutSeconds,
    };
    const outcome = await commands.run(launch, caller, signal);
    for (
      const { real, content, part } of filesShownBy(clearance.facts.commands ?? [], outcome.output)
    ) {
      seen.mark(caller.log, real, content, part);
    }
    return outcome;
  }

  const run = (clearance: Clearance) =>
    tool.run(input, {
      actor: caller.actor,
      signal,
      room: roomOf(caller),
      file: () => fileOf(clearance.facts),
      runCommand: (timeoutSeconds) => runCommand(clearance, timeoutSeconds),
    });
  if (action.kind !== "write") return { ...head, perform: run };
  return { ...head, perform: (clearance) => checkpoints.editing(() => run(clearance), signal) };
}

import { type Masker, TerraError } from "../base/mod.ts";
import type { Facts } from "../caging/mod.ts";
import type { Call, Clearance } from "./call.ts";
import { commandOfAgent } from "./command.ts";
import { applyEdit, planEdit } from "./edits.ts";
import { type FileParts, judgedFile } from "./judged_file.ts";
import type { Shell } from "./shell.ts";
import { filesShownBy } from "./shown_files.ts";
import type { AnyTool, CommandOutcome, PartialCall, ToolOutput } from "./tool.ts";

const MOST_ROOM = 50_000;

export interface CallMeans extends FileParts {
  masker: Masker;
  shell: Shell;
}

export type CallOrigin = Pick<Call, "id" | "caller" | "signal">;

export function describeCall(origin: CallOrigin, tool: AnyTool, input: unknown, masker: Masker) {
  return {
    ...origin,
    author: "agent" as const,
    tool: tool.name,
    input,
    action: tool.action(input),
    subject: masker.mask(tool.subject(input)),
    paged: tool.paged,
  };
}

/** A tool is handed the means that its action calls for, and no others. */
export function callOf(origin: CallOrigin, { tool, input }: PartialCall, means: CallMeans): Call {
  const { caller, signal } = origin;
  const { masker, checkpoints, policy, seen, shell } = means;
  const described = describeCall(origin, tool, input, masker);
  const { action } = described;
  const fileOf = ({ path }: Facts) => judgedFile(means, action, path, caller);

  async function runCommand(clearance: Clearance, timeoutSeconds: number): Promise<CommandOutcome> {
    if (action.kind !== "shell") throw new TerraError("This tool's action is not a command.");
    const where = { tool: tool.name, cwd: policy.settings.cwd, timeoutSeconds };
    const outcome = await shell.run(
      { ...commandOfAgent(action, clearance), ...where },
      caller,
      signal,
    );
    const shown = filesShownBy(clearance.facts.commands ?? [], outcome.output);
    for (const { real, content, part } of shown) seen.mark(caller.log, real, content, part);
    return outcome;
  }

  function run(clearance: Clearance): ToolOutput | Promise<ToolOutput> {
    const file = () => fileOf(clearance.facts);
    if ("edit" in tool) {
      const judged = file();
      return applyEdit(planEdit(tool, input, judged, masker), judged);
    }
    return tool.run(input, {
      actor: caller.actor,
      signal,
      // About an eighth of the window.
      room: Math.min(MOST_ROOM, (caller.window?.() ?? Infinity) / 2),
      file,
      runCommand: (timeoutSeconds) => runCommand(clearance, timeoutSeconds),
    });
  }

  return {
    ...described,
    preview: "edit" in tool
      ? (facts) => planEdit(tool, input, fileOf(facts), masker).diff
      : undefined,
    perform: (clearance) =>
      action.kind === "write" ? checkpoints.editing(() => run(clearance), signal) : run(clearance),
  };
}

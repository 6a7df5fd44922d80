import { TerraError } from "../base/mod.ts";
import { quote } from "../caging/mod.ts";
import { succeeded } from "./command.ts";
import type { Executor } from "./executor.ts";

const HOOKS_MAY_TAKE_S = 1800;

/**
 * Runs git lines that commit for the user. Their hooks run the workspace's code, which the agent may
 * have changed, so all of it is confined. Returns what git said, and throws if it refused.
 */
export async function commitConfined(
  executor: Executor,
  cwd: string,
  gitLines: string[][],
  signal: AbortSignal,
): Promise<string> {
  const script = gitLines.map((words) =>
    ["git", "--literal-pathspecs", ...words].map(quote).join(" ")
  );
  const { error, text } = await executor.runForUser({
    tool: "commit",
    shell: {
      access: { kind: "commit" },
      command: "git commit",
      script: script.join(" && "),
      cwd,
      timeoutSeconds: HOOKS_MAY_TAKE_S,
    },
    describe: (outcome) => ({
      text: [outcome.output.trim(), ...outcome.notes].join("\n"),
      error: !succeeded(outcome),
    }),
  }, signal);
  signal.throwIfAborted();
  if (error) throw new TerraError(`git commit failed, so nothing was committed:\n${text}`);
  return text;
}

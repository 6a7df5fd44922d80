import { type Entry, ranAndFailed } from "../log/mod.ts";
import { commandOf } from "./lessons/observer.ts";

/** Each command that an agent ran in a session, in order. One that was refused did not run. */
export function* commandRuns(
  entries: Iterable<Entry>,
): Generator<{ command: string; passed: boolean }> {
  const commands = new Map<string, string | undefined>();
  for (const entry of entries) {
    for (const call of entry.type === "assistant" ? entry.message.calls : []) {
      commands.set(`${entry.agent} ${call.id}`, commandOf(call));
    }
    const command = entry.type === "result" && commands.get(`${entry.agent} ${entry.id}`);
    if (command && (!entry.error || ranAndFailed(entry.text))) {
      yield { command, passed: !entry.error };
    }
  }
}

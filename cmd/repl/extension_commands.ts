import { plain } from "../../lib/base/mod.ts";
import type { Repl } from "./repl.ts";

/** Runs an extension's slash command as a turn, so that undo covers what it has Terra's tools do. */
export async function runExtensionCommand(repl: Repl, name: string, args: string, signal: AbortSignal) {
  const { session, console } = repl;
  const command = session.extensions?.commands().get(name);
  let response: Awaited<ReturnType<NonNullable<typeof command>["run"]>> | undefined;
  const result = await session.turn(signal, async (limited) => {
    response = await command?.run(args, limited);
    return response?.error ? { status: "failed", error: response.error } : { status: "done" };
  });
  repl.conclude(result);
  const { action, prompt, insert = "", display } = response ?? {};
  if (action === "prompt" && prompt) return repl.send(prompt, { signal });
  if (action === "insert" && console.insert) return console.insert(plain(insert));
  return session.fitted(display ?? insert);
}

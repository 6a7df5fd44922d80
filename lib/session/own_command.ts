import { plain } from "../base/mod.ts";
import type { SessionParts } from "./parts.ts";

/** The user's own command: unconfined, and outside undo. The model is told of it. */
export async function runAsUser(
  { checkout: { sandbox, tree }, rules: { places: { cwd } }, artifacts, log, agent }: SessionParts,
  command: string,
  say: (text: string) => void,
  signal: AbortSignal,
): Promise<void> {
  const capture = artifacts.capture();
  const decoder = new TextDecoder();
  let unfinishedLine = "";
  const running = await sandbox.start(
    command,
    { cwd, outside: true, guarded: tree.guarded(cwd) },
    (bytes) => {
      capture.write(bytes);
      const lines = (unfinishedLine + decoder.decode(bytes, { stream: true })).split("\n");
      unfinishedLine = lines.pop() ?? "";
      if (lines.length > 0) say(lines.join("\n"));
    },
  );
  signal.addEventListener("abort", running.kill);
  const { code } = await running.done.finally(capture.close);
  log.note(
    agent.fitted(plain(`The user ran \`${command}\`, which exited ${code}:\n${capture.text()}`)),
  );
  if (unfinishedLine) say(unfinishedLine);
  if (code !== 0) say(`exit ${code}`);
}

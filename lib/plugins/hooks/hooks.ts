import { clip, findProgram } from "../../base/mod.ts";
import type { Settings } from "../../config/mod.ts";
import type { Interceptor } from "../../executor/mod.ts";
import { usersEnvironment } from "../environment.ts";

const LONGEST_REASON = 2000;

/**
 * The hook's objection. One that fails or hangs objects too: a guard must not lapse by breaking.
 */
async function runHook(
  { command, timeout_s }: Settings["hooks"][number],
  input: string,
  workspace: string,
  signal: AbortSignal,
): Promise<string | undefined> {
  const child = Bun.spawn([findProgram("bash", workspace) ?? "/bin/sh", "-c", command], {
    cwd: workspace,
    env: usersEnvironment(),
    stdio: [Buffer.from(input), "ignore", "pipe"],
    detached: true,
  });
  let timedOut = false;
  const kill = () => {
    try {
      process.kill(-child.pid, "SIGKILL");
    } catch { /* It has already ended. */ }
  };
  const timer = setTimeout(() => (timedOut = true, kill()), timeout_s * 1000);
  signal.addEventListener("abort", kill);
  let said = "";
  const reading = (async () => {
    for await (const chunk of child.stderr) {
      if (said.length < LONGEST_REASON) said += Buffer.from(chunk);
    }
  })();
  const code = await child.exited;
  clearTimeout(timer);
  signal.removeEventListener("abort", kill);
  if (code === 0) return undefined;
  await Promise.race([reading, Bun.sleep(100)]);
  return timedOut
    ? `The hook \`${command}\` did not answer within ${timeout_s} s.`
    : clip(said, LONGEST_REASON) || `The hook \`${command}\` exited ${code}.`;
}

export const hookInterceptor =
  (hooks: Settings["hooks"], workspace: string, session: string): Interceptor =>
  async (moment, signal) => {
    const due = hooks.filter(({ event, tools }) =>
      event === moment.event &&
      (!tools || ("tool" in moment && tools.some((name) =>
        name.toLowerCase() === moment.tool.toLowerCase()
      )))
    );
    const objections = await Promise.all(
      due.map((hook) =>
        runHook(hook, `${JSON.stringify({ ...moment, session, workspace })}\n`, workspace, signal)
      ),
    );
    const reason = objections.find(Boolean);
    return reason ? { refusal: { by: "hook", reason } } : {};
  };

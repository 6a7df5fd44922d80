import { join } from "node:path";
import { EXIT_CODES, plain } from "../../lib/base/mod.ts";
import { Repository, type TerraOptions } from "../../lib/repository/mod.ts";
import { lacksProvider, Terra } from "../../lib/session/mod.ts";
import { type CommonFlags, resumeOf, terraOptions } from "../cli/flags.ts";
import { onExit } from "../cli/io.ts";
import { renderer } from "../render/renderer.ts";
import { consoleApprover } from "./approver.ts";
import { complete } from "./completion.ts";
import { pickProvider } from "./picker.ts";
import { pipedConsole } from "./piped.ts";
import { Repl } from "./repl.ts";
import { TerminalConsole } from "./terminal.ts";

export async function chat(message: string | undefined, flags: CommonFlags): Promise<number> {
  const here = new Repository({});
  const { terraHome, id, cwd } = here.places;
  const terminal = process.stdin.isTTY && process.stdout.isTTY
    ? new TerminalConsole(join(terraHome, "history", id))
    : undefined;
  const console = terminal ?? pipedConsole();
  const front = {
    bus: renderer(console.screen),
    approver: consoleApprover(console),
    onOutput: console.screen.peek?.bind(console.screen),
  };
  const open = async (options: TerraOptions) => {
    const terra = new Terra(options);
    return { terra, session: await terra.openSession({ ...front, resume: resumeOf(flags) }) };
  };
  const { terra, session } = await open(terraOptions(flags)).catch(async (error) => {
    if (!terminal || !lacksProvider(error)) throw error;
    return open({ ...terraOptions(flags), provider: await pickProvider(console, here) });
  });
  const repl = new Repl(session, console, (resume) => terra.openSession({ ...front, resume }));
  onExit(() => repl.session.kill());
  if (terminal) terminal.complete = (line) => complete(line, repl.session, cwd);
  console.screen.line(console.screen.style.dim(plain(await session.greeting())));
  await repl.run(message, flags.propose);
  await repl.session.close();
  console.close();
  // A person has seen each failure; a script can learn of one only so.
  return !terminal && (repl.lastStatus === "failed" || repl.lastStatus === "interrupted")
    ? EXIT_CODES[repl.lastStatus]
    : 0;
}

import { join } from "node:path";
import { EXIT_CODES, messageOf, plain } from "../../lib/base/mod.ts";
import { findPlaces } from "../../lib/config/mod.ts";
import { NO_PROVIDER } from "../../lib/model/mod.ts";
import { Session } from "../../lib/session/mod.ts";
import { type CommonFlags, sessionOptions } from "../flags.ts";
import { onExit } from "../io.ts";
import { renderer } from "../render/renderer.ts";
import { consoleApprover } from "./approver.ts";
import { complete } from "./completion.ts";
import { pickProvider } from "./picker.ts";
import { pipedConsole } from "./piped.ts";
import { Repl } from "./repl.ts";
import { greeting } from "./status.ts";
import { TerminalConsole } from "./terminal.ts";

export async function chat(flags: CommonFlags): Promise<number> {
  const { terraHome, id } = findPlaces(".");
  const terminal = process.stdin.isTTY && process.stdout.isTTY
    ? new TerminalConsole(join(terraHome, "history", id))
    : undefined;
  const console = terminal ?? pipedConsole();
  const options = {
    ...sessionOptions(flags),
    bus: renderer(console.screen),
    approver: consoleApprover(console, flags.yes),
  };
  const session = await Session.open(options).catch(async (error) => {
    if (!terminal || messageOf(error) !== NO_PROVIDER) throw error;
    options.provider = await pickProvider(console, ".");
    return Session.open(options);
  });
  const repl = new Repl(session, console, flags, options);
  onExit(() => repl.session.wiring.executor.parts.sandbox.close());
  if (terminal) terminal.complete = (line) => complete(line, repl.session);
  console.screen.line(console.screen.style.dim(plain(await greeting(session))));
  await repl.run();
  await repl.session.close();
  console.close();
  // A person has seen each failure; a script can learn of one only so.
  return !terminal && (repl.lastStatus === "failed" || repl.lastStatus === "interrupted")
    ? EXIT_CODES[repl.lastStatus]
    : 0;
}

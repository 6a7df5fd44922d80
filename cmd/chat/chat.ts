import { EXIT_CODES, plain } from "../../lib/base/mod.ts";
import { lacksProvider, Terra } from "../../lib/session/mod.ts";
import { type CommonFlags, resumeOf, terraOptions } from "../cli/flags.ts";
import { onExit } from "../cli/io.ts";
import { renderer } from "../render/renderer.ts";
import { consoleApprover } from "./approver.ts";
import { complete } from "./completion.ts";
import { consoleFor } from "./console.ts";
import { pickProvider } from "./picker.ts";
import { Repl } from "./repl.ts";
import { TerminalConsole } from "./terminal.ts";

export async function chat(message: string | undefined, flags: CommonFlags): Promise<number> {
  const terra = new Terra(terraOptions(flags));
  const here = terra.repository;
  const opened: { repl?: Repl } = {};
  const completer = (line: string): [string[], string] =>
    opened.repl ? complete(line, opened.repl, here.places.cwd) : [[], line];
  const console = consoleFor(here.places, completer);
  const isTerminal = console instanceof TerminalConsole;
  const frontend = {
    bus: renderer(console.screen),
    approver: consoleApprover(console),
    onOutput: console.screen.peek?.bind(console.screen),
  };
  let repository = here;
  const open = (resume?: string | true) => terra.openSession({ ...frontend, repository, resume });
  const session = await open(resumeOf(flags)).catch(async (error) => {
    if (!isTerminal || !lacksProvider(error)) throw error;
    repository = here.withOptions({ provider: await pickProvider(console, here) });
    return open(resumeOf(flags));
  });
  const tasksCommand = {
    name: "tasks",
    help: "list the backlog",
    run: async () => (await import("../tasks/list.ts")).taskTable(repository),
  };
  const repl = opened.repl = new Repl(session, console, open, [tasksCommand]);
  onExit(() => repl.session.kill());

  console.screen.line(console.screen.style.dim(plain(await session.greeting())));
  await repl.run(message, flags.propose);
  await repl.session.close();
  console.close();
  // A person has seen each failure; a script can learn of one only so.
  return !isTerminal && (repl.lastStatus === "failed" || repl.lastStatus === "interrupted")
    ? EXIT_CODES[repl.lastStatus]
    : 0;
}

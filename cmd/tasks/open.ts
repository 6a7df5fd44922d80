import { EXIT_CODES, invalid, plain } from "../../lib/base/mod.ts";
import { type Session, Terra } from "../../lib/session/mod.ts";
import { Backlog, openTask, titleOf } from "../../lib/tasks/mod.ts";
import { consoleApprover } from "../chat/approver.ts";
import { consoleFor } from "../chat/console.ts";
import { Repl } from "../chat/repl.ts";
import { type CommonFlags, terraOptions } from "../cli/flags.ts";
import { onExit, print } from "../cli/io.ts";
import { interruption } from "../cli/signals.ts";
import { progressScreen } from "../render/progress.ts";
import { renderer } from "../render/renderer.ts";
import { outcomeOf } from "./land.ts";

export async function open(typed: string, flags: CommonFlags): Promise<number> {
  const terra = new Terra(terraOptions(flags));
  await using backlog = await Backlog.open(terra.repository);
  const { task } = await backlog.findFinished(typed);
  const console = consoleFor(backlog.project.places);
  const bus = renderer(console.screen);
  const delivering = new AbortController();
  const talk = async (session: Session) => {
    onExit(() => session.kill());
    console.say(
      plain(`You are in the checkout of ${task.id}: ${titleOf(task.request)}\n/quit delivers it.`),
    );
    await new Repl(session, console, () => Promise.reject(invalid("A task has one session.")))
      .run();
    console.close();
    interruption().addEventListener("abort", () => delivering.abort());
  };
  const chat = { frontend: { bus, approver: consoleApprover(console) }, talk };
  const desk = {
    terra,
    backlog,
    bus: renderer(progressScreen(process.stderr, false)),
    signal: delivering.signal,
  };
  const { summary, status } = await outcomeOf(
    task,
    "Delivered",
    openTask(task.id, desk, chat),
    desk.signal,
  );
  print(`${task.id}  ${summary}`);
  return EXIT_CODES[status];
}

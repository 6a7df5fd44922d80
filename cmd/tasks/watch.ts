import { type EventBus, EXIT_CODES, invalid, plain } from "../../lib/base/mod.ts";
import { type Backlog, endingOf, isFinished, titleOf, wordsKey } from "../../lib/tasks/mod.ts";
import type { CommonFlags } from "../cli/flags.ts";
import { print, printJson, report, write } from "../cli/io.ts";
import { interruption } from "../cli/signals.ts";
import { renderer } from "../render/renderer.ts";
import { hanging, styleFor } from "../render/style.ts";
import { openBacklog } from "./request.ts";

const LOOK_AGAIN_MS = 200;

/** Shows one task's events, each line under its id if there may be several. */
class Follower {
  #seen: number;
  readonly #bus: EventBus;

  constructor(
    private readonly id: string,
    private readonly backlog: Backlog,
    prefix: string,
    asJson = false,
  ) {
    this.#seen = backlog.local.events.startOfTry(id);
    const style = styleFor(process.stdout);
    const columns = (process.stdout.columns || 160) - prefix.length;
    const line = (text: string) =>
      write(
        process.stdout,
        `${
          text.split("\n").map((row) => hanging(row, columns)).join("\n").replace(
            /^/gm,
            style.dim(prefix),
          )
        }\n`,
      );
    this.#bus = asJson
      ? { emit: (event) => printJson({ task: id, ...event }) }
      : renderer({ style, columns, line });
  }

  catchUp(): void {
    const next = () => this.backlog.local.events.after(this.id, this.#seen);
    for (let rows = next(); rows.length > 0; rows = next()) {
      for (const { event } of rows) this.#bus.emit(JSON.parse(event));
      this.#seen = rows.at(-1)?.seq ?? this.#seen;
    }
  }
}

/** It ends when nothing that it follows runs or waits to. */
export async function watch(typed: string | undefined, flags: CommonFlags): Promise<number> {
  const stop = interruption();
  await using backlog = await openBacklog(flags);
  const only = typed && (await backlog.find(typed)).task.id;
  const say = (text: string) =>
    flags.asJson || print(hanging(plain(text), process.stdout.columns || 160));
  const followers = new Map<string, Follower>();
  for (let round = 0, idle = 0; !stop.aborted; round++, await Bun.sleep(LOOK_AGAIN_MS)) {
    const tasks = (await backlog.list()).filter(({ id }) => !only || id === only);
    for (const { id, status, request, result, delivery } of tasks) {
      if (status === "running" && !followers.has(id)) {
        say(`${id}  running: ${titleOf(request)}`);
        followers.set(
          id,
          new Follower(id, backlog, only ? "" : `${id.slice(0, 4)} `, flags.asJson),
        );
        const isShared = (await backlog.peek(id))?.queue.isShared;
        if (isShared) {
          say(`${id}  If its worker is in another clone, only its end can be seen from here.`);
        }
      }
      followers.get(id)?.catchUp();
      const hasEnded = status !== "running" && followers.delete(id);
      if (result && (hasEnded || (only && round === 0))) {
        say(`${id}  ${endingOf({ result, delivery })}`);
      }
    }
    const waits = tasks.some(({ status, request }) =>
      status === "queued" && (only || !request.after)
    );
    if (followers.size > 0) idle = 0;
    else if (!waits) break;
    else if (++idle === 10) say("Waiting for a worker. Start one with: terra work");
  }
  if (followers.size === 0 && !only && !stop.aborted) {
    say("No task is running. Next: terra tasks review");
  }
  return stop.aborted ? EXIT_CODES.interrupted : 0;
}

export async function say(typed: string, words: string[], flags: CommonFlags): Promise<void> {
  await using backlog = await openBacklog(flags);
  const { task, queue } = await backlog.find(typed);
  if (isFinished(task)) {
    throw invalid(
      `The task ${task.id} has ended. To go on with it: terra tasks retry ${task.id} WORDS`,
    );
  }
  if (!task.request.isolate) {
    throw invalid(`The task ${task.id} runs in place, under terra serve, and takes no words.`);
  }
  await queue.notes.set(task.id, wordsKey(), backlog.masker.mask(words.join(" ")));
  report(flags, { id: task.id }, () => `${task.id} gets that at its next step.`);
}

import { count, invalid, messageOf, plain } from "../../lib/base/mod.ts";
import { gitTop } from "../../lib/git/mod.ts";
import { Terra } from "../../lib/session/mod.ts";
import {
  acceptTask,
  Backlog,
  type Desk,
  endingOf,
  hasInstalled,
  isFinished,
  mergedTasks,
  mergeTask,
  type Overview,
  overviewOf,
  type Task,
  TaskWorker,
  titleOf,
  updateTask,
} from "../../lib/tasks/mod.ts";
import { consoleFor } from "../chat/console.ts";
import type { Console } from "../chat/input.ts";
import { type CommonFlags, terraOptions } from "../cli/flags.ts";
import { renderer } from "../render/renderer.ts";
import { hanging } from "../render/style.ts";
import { droppedLine } from "./manage.ts";
import { coloured, diffOfTask } from "./show.ts";
import { accountOf } from "./wording.ts";
import { progressLines } from "./work.ts";

/** What a person can do with the task before them. Each is a command of its own too. */
interface Choice {
  key: string;
  label: string;
  fits(overview: Overview, review: Review): unknown;
  /** Returns whether the task is done with. */
  act(overview: Overview, review: Review): Promise<boolean>;
}

const verdictOf = ({ task }: Overview) => task.delivery?.proof?.verdict;
const hasPassed = ({ task, position }: Overview) => task.status === "done" && position;
const asks = ({ task }: Overview) => task.status === "needs_input";

const CHOICES: Choice[] = [
  {
    key: "m",
    label: "[m]erge",
    fits: (one) => hasPassed(one) && one.conflicts.length === 0,
    act: (one, review) => review.merge(one.task),
  },
  {
    key: "m",
    label: "[m] resolve",
    fits: (one) => hasPassed(one) && one.conflicts.length > 0,
    act: (one, review) => review.update(one.task),
  },
  {
    key: "a",
    label: "[a]ccept",
    fits: (one) => verdictOf(one) === "needs_review" && !asks(one),
    act: (one, review) => review.accept(one.task),
  },
  {
    key: "a",
    label: "[a]nswer",
    fits: asks,
    act: (one, review) => review.sendBack(one.task, "answer> "),
  },
  {
    key: "p",
    label: "[p]ublish",
    fits: ({ position }, review) => position && review.hasOrigin,
    act: (one, review) => review.publish(one.task),
  },
  {
    key: "d",
    label: "[d]iff",
    fits: ({ position }) => position,
    act: (one, review) => review.showDiff(one.task),
  },
  {
    key: "u",
    label: "[u]pdate",
    fits: ({ position }) => position,
    act: (one, review) => review.update(one.task),
  },
  {
    key: "f",
    label: "[f]eedback",
    fits: (one) => !asks(one),
    act: (one, review) => review.sendBack(one.task, "feedback> "),
  },
  { key: "x", label: "[x] drop", fits: () => true, act: (one, review) => review.drop(one.task) },
  { key: "s", label: "[s]kip", fits: () => true, act: () => Promise.resolve(true) },
];

class Review {
  readonly #passed = new Set<string>();
  readonly #merged: string[] = [];
  /** The task has changed, so it is shown anew. */
  #isNews = true;

  constructor(
    private readonly terra: Terra,
    private readonly backlog: Backlog,
    private readonly console: Console,
  ) {}

  #say(text: string): void {
    const { columns } = this.console.screen;
    this.console.say(plain(text).split("\n").map((line) => hanging(line, columns)).join("\n"));
  }

  /** Ctrl-C ends this one thing, and the review goes on. */
  #busy<T>(work: (desk: Desk) => Promise<T>): Promise<T> {
    const { terra, backlog, console } = this;
    return console.busy(
      (signal) => work({ terra, backlog, bus: renderer(console.screen), signal }),
      () => {},
    );
  }

  async merge(task: Task): Promise<boolean> {
    const { status, summary } = await this.#busy((desk) => mergeTask(task, desk));
    this.#say(summary);
    if (status === "done") this.#merged.push(task.id);
    return status === "done";
  }

  get hasOrigin(): boolean {
    return Boolean(this.backlog.project.git.ask(["remote", "get-url", "origin"]));
  }

  async publish(task: Task): Promise<boolean> {
    const { linkToForge, publishTask } = await import("../../lib/forge/mod.ts");
    const { status, summary } = await this.#busy(async (desk) =>
      publishTask(await linkToForge(this.terra.repository, desk), this.backlog, task)
    );
    this.#say(summary);
    if (status === "done") this.#passed.add(task.id);
    return status === "done";
  }

  async update(task: Task): Promise<boolean> {
    await this.#busy((desk) => updateTask(task.id, desk));
    this.#isNews = true;
    return false;
  }

  async accept(task: Task): Promise<boolean> {
    const { result, delivery } = await this.#busy((desk) => acceptTask(task.id, desk));
    if (result) this.#say(`Accepted. ${endingOf({ result, delivery })}`);
    return false;
  }

  async showDiff(task: Task): Promise<boolean> {
    this.console.say(coloured(await diffOfTask(this.backlog, task), this.console.screen.style));
    return false;
  }

  async sendBack({ id }: Task, prompt: string): Promise<boolean> {
    const words = (await this.console.ask(prompt))?.trim();
    if (!words) return false;
    await this.backlog.retry(id, words);
    this.#say("Queued again. You can run it when you have been through the rest.");
    return true;
  }

  async drop({ id }: Task): Promise<boolean> {
    this.#say(droppedLine(await this.backlog.drop(id)));
    return true;
  }

  #present(overview: Overview, left: number): void {
    const { style } = this.console.screen;
    const { id, request, delivery } = overview.task;
    this.console.say(
      style.bold(
        `\n${
          hanging(plain(`${id}  ${titleOf(request)}  (${left} to go)`), this.console.screen.columns)
        }`,
      ),
    );
    this.#say(accountOf(overview));
    if (!delivery?.resolution) return;
    this.#say("How the conflict was resolved:");
    this.console.say(
      coloured(delivery.resolution.diff.replace(/^(diff --git|index |--- ).*\n/gm, ""), style),
    );
  }

  async #waiting(): Promise<Overview[]> {
    const all = await overviewOf(this.backlog, await this.backlog.list());
    return all.filter(({ task, merged, published }) =>
      task.request.isolate && isFinished(task) && !merged && !published.ended &&
      !this.#passed.has(task.id)
    );
  }

  /** `undefined` to quit. */
  async #choose(overview: Overview): Promise<Choice | undefined> {
    const choices = CHOICES.filter(({ fits }) => fits(overview, this));
    const named = (text: string) =>
      choices.find(({ key, label }) => [key, label.replace(/\[.\] |[[\]]/g, "")].includes(text));
    this.#say([...choices.map(({ label }) => label.replace(" ", "\u00a0")), "[q]uit"].join("  "));
    while (true) {
      const typed = (await this.console.ask("review> "))?.trim().toLowerCase();
      if (typed === undefined || /^q(uit)?$/.test(typed)) return undefined;
      if (named(typed)) return named(typed);
      this.#say(`Type one of: ${choices.map(({ key }) => key).join(" ")} q`);
    }
  }

  /** Returns whether the person went through all of it. */
  async #goThrough(): Promise<boolean> {
    for (let waiting = await this.#waiting(); waiting[0]; waiting = await this.#waiting()) {
      const [overview] = waiting;
      if (this.#isNews) this.#present(overview, waiting.length);
      this.#isNews = false;
      const choice = await this.#choose(overview);
      if (!choice) return false;
      const isDone = await choice.act(overview, this).catch((error) => {
        this.#say(
          `It stands as it did. ${
            error instanceof DOMException ? "Interrupted." : messageOf(error)
          }`,
        );
        return false;
      });
      if (choice.key === "s") this.#passed.add(overview.task.id);
      this.#isNews ||= isDone;
    }
    return true;
  }

  /** Answers and feedback have queued some again, and a merge may have released others. */
  async #runWhatWaits(): Promise<boolean> {
    const { terra, backlog } = this;
    const tasks = await backlog.list();
    const merged = mergedTasks(backlog.project.git);
    const isMet = (after: string) =>
      merged.includes(after) || tasks.some(({ id, status }) => id === after && status === "done");
    const ready = tasks.filter(({ status, request: { after, isolate } }) =>
      isolate && status === "queued" && (!after || isMet(after))
    );
    const question = `${count(ready.length, "task waits", "tasks wait")}. Run now? [y/n] `;
    if (ready.length === 0 || !/^y/i.test(await this.console.ask(question) ?? "")) return false;
    const lines = progressLines((line) => this.#say(line));
    const worker = new TaskWorker({
      terra,
      backlog,
      jobs: 4,
      limits: {},
      ...lines,
      onTrouble: (text) => this.#say(text),
    });
    await this.#busy(({ signal }) => worker.run(signal, true));
    return true;
  }

  async run(): Promise<void> {
    await this.backlog.tidy();
    while (await this.#goThrough() && await this.#runWhatWaits());
    this.#passed.clear();
    const left = (await this.#waiting()).length;
    this.#say(
      `\nMerged ${count(this.#merged.length, "task")}. ${
        left > 0 ? `${left} left: terra tasks list` : "Nothing is left to review."
      }`,
    );
    if (this.#merged.some((id) => hasInstalled(this.backlog.project.places, id))) {
      this.#say("The dependencies have changed, so install them here.");
    }
  }
}

export async function review(flags: CommonFlags): Promise<number> {
  if (flags.asJson) throw invalid("A review is for a person. For JSON: terra tasks list --as-json");
  const terra = new Terra(terraOptions(flags));
  await using backlog = await Backlog.open(terra.repository);
  gitTop(backlog.project.git);
  const console = consoleFor(backlog.project.places);
  await new Review(terra, backlog, console).run().finally(() => console.close());
  return 0;
}

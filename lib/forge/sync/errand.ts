import * as z from "zod";
import { hashOf } from "../../base/mod.ts";
import { inProse } from "../../proof/mod.ts";
import {
  type Found,
  type Heard,
  isFinished,
  type Notes,
  type Published,
  publishedIn,
  type Task,
} from "../../tasks/mod.ts";
import type { Issue, Pull } from "../forge.ts";
import { noteIssue } from "../issues.ts";
import { publish, summaryOfPublication, takeInPushed } from "../publish.ts";
import { failedToUpdate, fitted, replyOf } from "../report.ts";
import { masked, NOTHING_HEARD, type Visit } from "../visit.ts";
import { answerOn, conflictOf, failuresOn, type Feedback, reviewsOf } from "./feedback.ts";
import { type Happening, seenAt, type Snapshot } from "./happening.ts";

const MOST_UNASKED = 3;

/** Only saves requests. With none of it, a pass would come to the same. */
const memo = z.object({
  /** The outcome that the forge was last told, and the comment of Terra's that waits for a reply. */
  told: z.string(),
  question: z.object({ on: z.number(), id: z.number() }),
  /** When its issue or pull request had last changed, when it was read through. */
  seen: z.number(),
  /** The commits that were last found to merge. */
  merges: z.string(),
  /** When it last had its turn among those that must be asked about one by one. */
  polled: z.number(),
  gaveUp: z.boolean(),
}).partial().catch({});

/** Stays the same until the task has had another try, or was accepted. */
function outcomeKeyOf({ id, status, request, result, delivery }: Task): string {
  const parts = [
    status,
    delivery?.commit,
    delivery?.proof?.verdict,
    result?.questions,
    result?.usage,
    request.heard,
  ];
  return `${id}-${hashOf(JSON.stringify(parts)).slice(0, 12)}`;
}

/** Its last try was to bring a new commit, and did not. */
function cameToNothing(task: Task): boolean {
  const { again, heard } = task.request;
  if (!again || !heard) return false;
  return again.onto ? failedToUpdate(task) : task.delivery?.commit === again.delivery?.commit;
}

/** One pass's business with one task that has an issue or a pull request. */
export class Errand {
  readonly #task: Task;
  readonly #published: Published;
  #memo: z.infer<typeof memo>;
  #pull: Pull | undefined;

  constructor(
    private readonly visit: Visit,
    private readonly snapshot: Snapshot,
    private readonly found: Found,
    notes: Notes | undefined,
    private readonly tell: (happening: Happening) => void,
  ) {
    this.#task = found.task;
    this.#published = publishedIn(notes);
    this.#memo = memo.parse(notes?.sync);
    this.#pull = snapshot.pulls.get(this.#published.pull?.number ?? 0);
  }

  /** No list shows a new status, nor a change to an issue that has no label. */
  get needsPolling(): boolean {
    if (this.#pull) return isFinished(this.#task) && !this.#memo.gaveUp;
    return this.#isUnlisted;
  }

  /** Its issue may just have been closed, and the task must not start for nothing. */
  get cannotWait(): boolean {
    return this.#isUnlisted && !this.polled;
  }

  get #isUnlisted(): boolean {
    const { issue } = this.#task.request;
    return !this.#published.pull?.number && !this.snapshot.issues.has(issue?.number ?? 0);
  }

  get polled(): number {
    return this.#memo.polled ?? 0;
  }

  /** One that was interrupted has come to no outcome. */
  get #hasNews(): boolean {
    const task = this.#task;
    return isFinished(task) && task.status !== "interrupted" &&
      this.#memo.told !== outcomeKeyOf(task);
  }

  get #heard(): Heard {
    return this.#task.request.heard ?? NOTHING_HEARD;
  }

  /** `isMergedHere`: the user's own branch has it, so there is nothing left to do but see it end. */
  async run({ polls, isMergedHere }: { polls: boolean; isMergedHere: boolean }): Promise<void> {
    if (polls) await this.#remember({ polled: Date.now() });
    const place = await this.#place(polls || (this.#hasNews && !isMergedHere));
    if (place && !("state" in place ? place.state === "open" : place.open)) {
      return await this.#end(place);
    }
    if (this.#published.ended) await this.found.queue.notes.set(this.#task.id, "ended", undefined);
    if (!isFinished(this.#task) || isMergedHere) return;
    const hadNews = this.#hasNews;
    if (hadNews && !await this.#tellOutcome()) return;

    const hasChanged = place !== undefined && place.updatedAt !== this.#memo.seen;
    const asked = hadNews || hasChanged ? await this.#wordsOfPeople() : undefined;
    if (asked) return await this.#sendBack(asked);
    if (place && hasChanged) await this.#remember({ seen: seenAt(place, this.snapshot) });
    if (this.#pull && !this.#memo.question) await this.#mend(this.#pull, polls || hasChanged);
  }

  /** Where it is talked about: its pull request, or else its issue. */
  async #place(mayAsk: boolean): Promise<Pull | Issue | undefined> {
    const { forge } = this.visit;
    const number = this.#published.pull?.number;
    if (number) return this.#pull ??= await forge.pull(number);
    const { issue } = this.#task.request;
    if (!issue) return undefined;
    return this.snapshot.issues.get(issue.number) ??
      (mayAsk ? await forge.issue(issue.number) : undefined);
  }

  #say(kind: Happening["kind"], summary: string): void {
    const { id, request } = this.#task;
    this.tell({ kind, id, url: this.#pull?.url ?? request.issue?.url ?? null, summary });
  }

  async #remember(more: z.infer<typeof memo>): Promise<void> {
    this.#memo = { ...this.#memo, ...more };
    await this.found.queue.notes.set(this.#task.id, "sync", this.#memo);
  }

  async #end(place: Pull | Issue): Promise<void> {
    const { task, queue } = this.found;
    const { issue } = task.request;
    const ended = "state" in place && place.state === "merged" ? "merged" : "closed";
    if (!isFinished(task)) await queue.cancel(task.id);
    // Only a label that is put on after this asks for another task.
    if (issue) await noteIssue(this.visit, issue.number, { usedUntil: place.updatedAt });
    await queue.notes.set(task.id, "ended", ended);
    this.#say(ended, `${place.url} was ${ended}.`);
  }

  /** Returns whether the task is still at rest. */
  async #tellOutcome(): Promise<boolean> {
    const task = this.#task;
    const told = outcomeKeyOf(task);
    const hasWork = Boolean(task.delivery?.commit) && task.status !== "needs_input";
    const wasSentBack = Boolean(this.#pull);
    if (hasWork && !await this.#publish()) return false;
    // Whoever sent it back is owed a word, if no commit speaks for it.
    const owesReply = !hasWork || (wasSentBack && cameToNothing(task));
    const reply = owesReply ? await this.#reply(told) : undefined;
    await this.#remember({ told, question: hasWork ? undefined : reply });
    return true;
  }

  /** Returns whether its pull request now shows it. */
  async #publish(): Promise<boolean> {
    const publication = await publish(this.visit, this.#task.id);
    const summary = summaryOfPublication(publication);
    if (publication.kind === "joining") {
      this.#say("resumed", summary);
      return false;
    }
    this.#pull = publication.pull;
    if (publication.kind === "ended") await this.#end(publication.pull);
    else if (publication.kind !== "unchanged") this.#say("published", summary);
    return publication.kind !== "ended";
  }

  async #reply(marker: string): Promise<{ on: number; id: number } | undefined> {
    const { visit } = this;
    const task = this.#task;
    const on = this.#pull?.number ?? task.request.issue?.number;
    if (!on) return undefined;
    const { id, url } = await visit.sayOnce(on, marker, replyOf(masked(task, visit.link.masker)));
    if (task.status === "needs_input") this.#say("asked", `Asked at ${url}`);
    else this.#say("replied", `Replied at ${url}`);
    return { on, id };
  }

  async #wordsOfPeople(): Promise<Feedback | undefined> {
    const { question } = this.#memo;
    const reviews = this.#pull && await reviewsOf(this.visit, this.#pull, this.#heard);
    return reviews ??
      (question && await answerOn(this.visit, question.on, question.id, this.#heard));
  }

  async #conflict(pull: Pull): Promise<Feedback | undefined> {
    const { git, link } = this.visit;
    const baseTip = await this.visit.baseTip(pull.base);
    const merges = `${pull.head} ${baseTip}`;
    if (!baseTip || merges === this.#memo.merges) return undefined;
    if (!git.commitOf(pull.head)) await link.origin.fetch(pull.branch);
    const conflict = await conflictOf(git, pull, baseTip, this.#heard);
    if (!conflict) await this.#remember({ merges });
    return conflict;
  }

  /** What nobody asked for. */
  async #mend(listed: Pull, readsStatuses: boolean): Promise<void> {
    const { visit } = this;
    if (this.#memo.gaveUp) return;
    const pull = await this.#withTrueHead(listed);
    const trouble = await this.#conflict(pull) ??
      (readsStatuses ? await failuresOn(visit, pull, this.#heard) : undefined);
    if (!trouble) return;
    if (this.#heard.unasked < MOST_UNASKED) return await this.#sendBack(trouble);
    const text =
      `Terra has gone back to work on this ${MOST_UNASKED} times unasked, and now leaves it to you. ${
        fitted(inProse(trouble.summary))
      } A review still sends it back to work.`;
    await visit.sayOnce(pull.number, `${this.#task.id}-enough`, text);
    await this.#remember({ gaveUp: true });
    this.#say(
      "replied",
      `${trouble.summary} It has had its ${MOST_UNASKED} tries, and now needs a review.`,
    );
  }

  /** Just after a push, a forge may still name the commit before it. */
  async #withTrueHead(pull: Pull): Promise<Pull> {
    const { origin } = this.visit.link;
    if (pull.head === this.#published.pull?.pushed || pull.head === origin.known(pull.branch)) {
      return pull;
    }
    return { ...pull, head: await origin.fetch(pull.branch) ?? pull.head };
  }

  async #sendBack({ summary, words, heard, onto }: Feedback): Promise<void> {
    const { visit, found } = this;
    const pull = this.#pull;
    const remote = pull && await visit.link.origin.fetch(pull.branch);
    // What cannot be taken in now is joined when the task is published.
    if (remote) await takeInPushed(visit, found, remote);
    if (pull) await visit.baseTip(pull.base);
    await visit.backlog.retry(found.task.id, words, { heard, onto, upstream: pull?.base });
    this.#say("resumed", `${summary} Back to work.`);
  }
}

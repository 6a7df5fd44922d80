import * as z from "zod";
import { count, grouped, hashOf, invalid, TerraError } from "../base/mod.ts";
import { type Backlog, type NewTask, type Notes, publishedIn, type Task } from "../tasks/mod.ts";
import type { ForgeAddress } from "./address.ts";
import type { ForgeLink } from "./connect.ts";
import type { ForgeComment, Issue } from "./forge.ts";
import { sameLabel } from "./hosts/common.ts";
import { visibleCharacters, visibleText } from "./text/visible.ts";
import { NOTHING_HEARD, Visit } from "./visit.ts";

const LONGEST_ISSUE = 50_000;

/** What every task from an issue has, such as its checks. */
export type TaskTemplate = Omit<NewTask, "task">;

export class IssueTooLong extends TerraError {}

/** What the queue remembers of an issue. It outlasts the issue's tasks, so a dropped one stays dropped. */
const issueNote = z.object({
  /** A label from this time or before has had its task. */
  usedUntil: z.number().default(0),
  /** As it was at this time, it called for nothing. */
  seen: z.number().optional(),
}).catch({ usedUntil: 0 });

const keyOfIssue = (number: number) => `issue ${number}`;

export const issueNoteIn = (notes: Notes | undefined, number: number): z.infer<typeof issueNote> =>
  issueNote.parse(notes?.[keyOfIssue(number)]);

export const noteIssue = (
  { queue }: Visit,
  number: number,
  note: z.infer<typeof issueNote>,
): Promise<void> => queue.notes.set("", keyOfIssue(number), note);

/** Every clone gives one labelling of an issue the same task, and so the same branch. */
export function idOfIssue(
  { owner, repo }: ForgeAddress,
  number: number,
  labelledAt: number,
): string {
  return hashOf(`${owner}/${repo}#${number} ${labelledAt}`.toLowerCase()).slice(0, 8);
}

export const quoted = ({ author, body }: Pick<ForgeComment, "author" | "body">): string =>
  `${author} wrote:\n${body}`;

/** Queues the issue as a goal, with what its writers have said. */
export async function queueIssue(
  visit: Visit,
  issue: Issue,
  id: string,
  template: TaskTemplate,
): Promise<void> {
  const { number, url } = issue;
  const orders = await visit.writers.orders(await visit.forge.comments(number));
  const task = [visibleCharacters(issue.title), visibleText(issue.body), ...orders.map(quoted)]
    .filter(
      Boolean,
    ).join("\n\n");
  if (task.length > LONGEST_ISSUE) {
    throw new IssueTooLong(
      `With its writers' comments, #${number} has ${
        count(task.length, "character")
      }, and Terra takes ${grouped(LONGEST_ISSUE)}. Shorten it, or split it.`,
      "invalid",
    );
  }
  const heard = { ...NOTHING_HEARD, comments: orders.map((comment) => comment.id) };
  await visit.backlog.add([{ ...template, id, task, goal: true, issue: { number, url }, heard }]);
}

/** The tasks whose issue or pull request has not ended, by their issue. */
export function openTasksByIssue(tasks: Task[], notes: Map<string, Notes>): Map<number, Task> {
  const open = tasks.filter(({ id }) => !publishedIn(notes.get(id)).ended);
  return new Map(
    open.flatMap((task) => task.request.issue ? [[task.request.issue.number, task]] : []),
  );
}

export interface AddedIssue {
  id: string;
  notice?: string;
}

/** Whoever names an issue stands behind it, as a label would. They may be relying on one, though. */
async function noticeOn(visit: Visit, issue: Issue): Promise<string | undefined> {
  if (await visit.writers.has(issue.author)) return undefined;
  const { kind } = await visit.writers.standingOf(issue, DEFAULT_LABEL);
  if (kind === "edited" && issue.labels.some((name) => sameLabel(DEFAULT_LABEL, name))) {
    throw invalid(
      `#${issue.number} has changed since it was labelled. Read it, and then label it again.`,
    );
  }
  if (kind === "vouched") return undefined;
  return `${issue.author} wrote #${issue.number}, and has no write access. It is queued as it reads now: terra tasks show ID`;
}

export const DEFAULT_LABEL = "terra";

export function addIssue(
  link: ForgeLink,
  backlog: Backlog,
  number: number,
  template: TaskTemplate,
): Promise<AddedIssue> {
  return Visit.make(link, backlog, async (visit) => {
    const issue = await visit.forge.issue(number);
    if (issue.isPull) throw invalid(`#${number} is a pull request. Give --issue an issue.`);
    if (!issue.open) throw invalid(`#${number} is closed. Reopen it first.`);
    const known = openTasksByIssue(await backlog.list(), await backlog.notes()).get(number);
    if (known) return { id: known.id, notice: `#${number} has a task already, so none was added.` };
    const notice = await noticeOn(visit, issue);
    const { time } = visit.forge;
    const id = idOfIssue(visit.forge.address, number, time);
    await queueIssue(visit, issue, id, template);
    await noteIssue(visit, number, { usedUntil: time });
    return { id, notice: notice?.replace(/ID$/, id) };
  });
}

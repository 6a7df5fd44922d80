import * as z from "zod";
import { invalid, jsonLines, type ListItem, listItemsIn, plain, someText } from "../base/mod.ts";
import { MOST_ATTEMPTS } from "./task.ts";

const MOST_LINES = 100_000;

const line = z.strictObject({
  task: someText,
  check: z.union([someText, z.array(someText)]).optional(),
  goal: z.boolean().optional(),
  attempts: z.int().min(1).max(MOST_ATTEMPTS).optional(),
  after: someText.optional(),
  base: someText.optional(),
});

/** An item is one task, with all that is below it. A closed one may have open ones below it. */
const openItems = (items: ListItem[]): string[] =>
  items.flatMap(({ text, isClosed, children }) =>
    isClosed ? openItems(children.filter(({ hasBox }) => hasBox)) : text
  );

/** The tasks of a Markdown list, without those that are ticked off, or of JSON Lines. */
export function parseTaskList(text: string, source: string): z.infer<typeof line>[] {
  if (text.split("\n", MOST_LINES + 1).length > MOST_LINES) {
    throw invalid(`${source} has more than 100,000 lines. Give a shorter list.`);
  }
  const tasks = text.trimStart().startsWith("{")
    ? [...jsonLines(text, line, source)]
    : openItems(listItemsIn(plain(text))).map((task) => ({ task }));
  if (tasks.length > 0) return tasks;
  throw invalid(
    `${source} has no open task. Start each with "- ", or write one {"task": "…"} on each line.`,
  );
}

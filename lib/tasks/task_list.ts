import * as z from "zod";
import { invalid, jsonLines, listItems, plain, someText } from "../base/mod.ts";
import { MOST_ATTEMPTS } from "./task.ts";

const line = z.strictObject({
  task: someText,
  check: someText.optional(),
  goal: z.boolean().optional(),
  attempts: z.int().min(1).max(MOST_ATTEMPTS).optional(),
  after: someText.optional(),
  base: someText.optional(),
});

/** The tasks of a Markdown list, without those that are ticked off, or of JSON Lines. */
export function parseTaskList(text: string, source: string): z.infer<typeof line>[] {
  const items = () =>
    listItems(plain(text)).filter((item) => !/^\[x\]/i.test(item)).map((item) =>
      item.replace(/^\[ ?\]\s*/, "")
    );
  const tasks = text.trimStart().startsWith("{")
    ? [...jsonLines(text, line, source)]
    : items().filter(Boolean).map((task) => ({ task }));
  if (tasks.length > 0) return tasks;
  throw invalid(
    `${source} has no open task. Start each with "- ", or write one {"task": "…"} on each line.`,
  );
}

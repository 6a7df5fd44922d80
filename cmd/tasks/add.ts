import { count, invalid, readText } from "../../lib/base/mod.ts";
import { type Backlog, parseTaskList, titleOf } from "../../lib/tasks/mod.ts";
import { print, printError, printJson, readStdin, report } from "../cli/io.ts";
import { openBacklog, requestOf, type TaskFlags, warnOfUncommitted } from "./request.ts";

async function listIn(file: string): Promise<ReturnType<typeof parseTaskList>> {
  const text = file === "-"
    ? (await readStdin(8, { fatal: true })).replace(/\r\n?/g, "\n")
    : readText(file, 8);
  if (text === undefined) {
    throw invalid(`There is no file ${file}. Give --from a Markdown list or JSON Lines.`);
  }
  return parseTaskList(text, file);
}

/** A list is often given again after it has grown, so what is there already is passed over. */
async function addList(file: string, flags: TaskFlags, backlog: Backlog): Promise<string[]> {
  const keyOf = ({ task }: { task: string }) =>
    backlog.masker.mask(task).replace(/\s+/g, " ").trim();
  const known = new Set((await backlog.list()).map(({ request }) => keyOf(request)));
  const listed = await listIn(file);
  const fresh = listed.filter((one) => !known.has(keyOf(one)) && known.add(keyOf(one)));
  const ids = await backlog.add(fresh.map((own) => ({ ...requestOf(own.task, flags), ...own })));
  const passedOver = listed.length - fresh.length;
  if (passedOver > 0) {
    printError(`Passed over ${count(passedOver, "task")} that the backlog has already.`);
  }
  if (flags.asJson) printJson({ id: ids[0] ?? null, ids });
  else fresh.forEach((own, at) => print(`${ids[at]}  ${titleOf(backlog.withoutSecrets(own))}`));
  return ids;
}

export async function add(
  words: string[],
  flags: TaskFlags & { from?: string; issue?: string },
): Promise<void> {
  const task = words.join(" ").trim();
  if ([task, flags.from, flags.issue].filter(Boolean).length !== 1) {
    throw invalid(
      'Give one task, as in terra tasks add "fix the parser", a list with --from FILE, or --issue NUMBER.',
    );
  }
  if (flags.issue) return await (await import("./forge.ts")).addFromIssue(flags.issue, flags);
  await using backlog = await openBacklog(flags);
  const ids = flags.from
    ? await addList(flags.from, flags, backlog)
    : await backlog.add([requestOf(task, flags)]);
  if (!flags.from) report(flags, { id: ids[0] }, () => ids.join(""));
  warnOfUncommitted(backlog);
  if (!flags.asJson && process.stderr.isTTY) {
    printError(`Queued ${count(ids.length, "task")}. To run what waits: terra work --until-empty`);
  }
}

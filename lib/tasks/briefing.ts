import { clip, listed } from "../base/mod.ts";
import type { Git } from "../git/mod.ts";
import type { Start } from "./position.ts";
import { titleOf } from "./task.ts";

const ALONE =
  "This is a task from a backlog, in a checkout of its own, and nobody is watching. Decide what a careful " +
  "colleague would decide, and use ask_user only if you cannot go on. Terra commits your work.";
const MESSAGE_LINE = /^[*#_ ]*Commit(?: message)?:[*_]*[ \t]*\n?(?:```\w*\n)?/im;

/** What the model should know of where it stands. */
export function briefingOf(
  git: Git,
  { base, earlier, conflicts, below, isPublished }: Start,
): string {
  const subjects = git.ask(["log", "--no-merges", "--max-count=6", "--format=  %s", base, "--"]) ??
    "";
  const builtOn = below.slice(0, 5).map(({ request, result }) =>
    `  ${titleOf(request)}: ${clip(result?.answer ?? "", 400)}`
  );
  return [
    ALONE,
    builtOn.length > 0 &&
    `It builds on this work, which is in the files and not merged yet:\n${builtOn.join("\n")}`,
    earlier && "All that `git diff HEAD` shows is this task's own work, from an earlier try.",
    conflicts.length > 0 &&
    `The branch has moved, and that work now conflicts with it in ${
      listed(conflicts, 30)
    }. Settle each marked conflict, and keep what both sides meant.`,
    'In your last reply, say what the whole change does and why. Then end with "Commit:" and its message: a subject, ' +
    `and a body if that helps, in the style of these:\n${subjects.slice(0, 800)}`,
    isPublished &&
    "The earlier work is in a pull request, and others may have added to it. Your reply becomes its description. " +
      "The commit is a further one, so its message tells only what this try adds.",
  ].filter(Boolean).join("\n");
}

/** A last reply, less the commit message that it ends with. */
export function splitAnswer(reply: string): { answer: string; message?: string } {
  const found = MESSAGE_LINE.exec(reply);
  if (!found) return { answer: reply };
  const [subject = "", ...body] = reply.slice(found.index + found[0].length).replace(/```\s*$/, "")
    .trim().split("\n");
  const message = [
    clip(subject.replace(/^`(.*)`$/, "$1"), 100),
    body.join("\n").trim().slice(0, 4000),
  ]
    .filter(Boolean).join("\n\n");
  return { answer: reply.slice(0, found.index).trim() || message, message: message || undefined };
}

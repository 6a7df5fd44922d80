import {
  count,
  type FileChange,
  listed,
  plain,
  type Receipt,
  tokenCount,
} from "../../lib/base/mod.ts";
import type { UndoReport } from "../../lib/undo/mod.ts";
import { numberedDiff } from "./diff.ts";
import { fit, type Style } from "./style.ts";

export function diffLines(
  diff: string,
  style: Style,
  most = Infinity,
  columns = Infinity,
): string[] {
  const lines = plain(diff).split("\n").filter(Boolean);
  const paint = (line: string) =>
    ({ "+": style.green, "-": style.red })[line.charAt(0)] ?? style.dim;
  const shown = lines.slice(0, most).map((line) =>
    paint(line)(columns < Infinity ? fit(line.replaceAll("\t", "  "), columns) : line)
  );
  return lines.length > most
    ? [...shown, style.dim(`… ${count(lines.length - most, "more line")}`)]
    : shown;
}

/** With `columns` it is for a person to read, and no longer for `patch`. */
export const patch = (files: FileChange[], style: Style, columns?: number): string =>
  files.flatMap(({ path, change, diff }) => [
    style.bold(`--- ${change === "created" ? "/dev/null" : `a/${plain(path)}`}`),
    style.bold(`+++ ${change === "deleted" ? "/dev/null" : `b/${plain(path)}`}`),
    ...columns ? numberedDiff(diff, style, { columns }) : diffLines(diff, style),
  ]).join("\n");

const VERBS = { created: "restored", deleted: "removed", modified: "changed back" };

/** `lead` is what a command begins with, where the text is shown. */
export function undoText(
  report: UndoReport,
  verb: string,
  preview = false,
  lead = "terra ",
): string {
  const { files, conflicts, unsaved, nothing, moved, warning, waiting = [], unattributed = [] } =
    report;
  if (moved) {
    return plain(`${moved}, so nothing was changed. To go on all the same: ${lead}${verb} --force`);
  }
  const unsure = unattributed.length === 0 ? [] : [
    `left alone, since it may be your change or the agent's: ${listed(unattributed, 50)}`,
    `To take that back too: ${lead}undo --unattributed [PATH…]`,
  ];
  if (nothing && waiting.length === 0) return plain([`Nothing to ${verb}.`, ...unsure].join("\n"));
  const changed = new Set(files.map(({ path }) => path));
  const verbs = verb === "redo" ? { ...VERBS, modified: "changed again" } : VERBS;
  return plain([
    ...files.map(({ path, change }) => `${preview ? "would be " : ""}${verbs[change]}: ${path}`),
    ...conflicts.map((path) =>
      `conflict, ${
        changed.has(path) ? "back to your version" : "left alone"
      }: ${path} (you changed the same part; mend it, then: ${lead}${
        verb === "redo" ? "redo" : `undo ${path}`
      })`
    ),
    ...unsaved.map((path) =>
      `cannot be restored: ${path} (too large to checkpoint, or the disk had no room)`
    ),
    ...waiting.map((path) =>
      `still not undone, after a conflict: ${path} (mend it, then: ${lead}undo ${path})`
    ),
    ...unsure,
    ...warning ? [warning] : [],
  ].join("\n")) || "The files were already as they had been.";
}

function checkLine({ changed, check }: Receipt): string | undefined {
  if (!check) return changed.length > 0 ? "none ran after the last change" : undefined;
  if (check.tampered) {
    return `${check.command} does not count, because of changes to ${listed(check.tampered)}`;
  }
  if (check.stopped === "timeout") return `${check.command} timed out`;
  if (check.stopped) return `${check.command} was interrupted`;
  if (check.known_failures) return `${check.command} passed, except for known failures`;
  return `${check.command} ${check.passed ? "passed" : "FAILED"}`;
}

export function receiptLines(receipt: Receipt): string[] {
  const {
    changed,
    tests_changed,
    flagged,
    not_undoable,
    unattributed,
    proof,
    untested = [],
    usage,
    models = [],
    cost,
  } = receipt;
  const checked = checkLine(receipt);
  return [
    changed.length > 0 ? `changed: ${listed(changed)}` : !unattributed && "changed: nothing",
    unattributed && `changed by a command or by you, so undo leaves it: ${listed(unattributed)}`,
    tests_changed.length > 0 && `tests changed: ${listed(tests_changed)}`,
    flagged.length > 0 && `runs or instructs later, so look: ${listed(flagged)}`,
    not_undoable.length > 0 && `beyond undo: ${listed(not_undoable)}`,
    checked && `check: ${checked}`,
    proof,
    ...untested.map(({ path, line, probe }) => `untested: ${path}:${line}: ${probe}`),
    ...models.map(({ model, reason }) => `${reason}: ${model} took over`),
    `tokens: ${tokenCount(usage.input)} in (${tokenCount(usage.cached)} cached), ${
      tokenCount(usage.output)
    } out${cost === undefined ? "" : `, cost ${cost.toFixed(cost < 0.1 ? 4 : 2)}`}`,
  ].flatMap((line) => line ? [plain(line)] : []);
}

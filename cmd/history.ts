import { EXIT_CODES } from "../lib/base/mod.ts";
import { lastChangingTurn, Repository, withHistory } from "../lib/session/mod.ts";
import type { UndoReport } from "../lib/workspace/mod.ts";
import { type CommonFlags, terraOptions } from "./flags.ts";
import { printError, printJson, report, write } from "./io.ts";
import { patch, undoText } from "./render/changes.ts";
import { styleFor } from "./render/style.ts";

type Flags = CommonFlags & { preview?: boolean };

function conclude(outcome: UndoReport, verb: string, flags: Flags): number {
  const status = outcome.conflicts.length > 0 ? "needs_input" : "done";
  const { files, conflicts, unsaved } = outcome;
  report(
    flags,
    { status, preview: Boolean(flags.preview), files, conflicts, unsaved },
    () => undoText(outcome, verb, flags.preview),
  );
  return EXIT_CODES[status];
}

export async function undo(paths: string[], flags: Flags): Promise<number> {
  const repository = new Repository(terraOptions(flags));
  const selection = { paths, preview: flags.preview, lastTurn: lastChangingTurn(repository) };
  return conclude(await withHistory(repository, (history) => history.undo(selection)), "undo", flags);
}

export async function redo(flags: Flags): Promise<number> {
  const repository = new Repository(terraOptions(flags));
  return conclude(await withHistory(repository, (history) => history.redo(flags.preview)), "redo", flags);
}

export async function diff(paths: string[], flags: Flags): Promise<void> {
  const repository = new Repository(terraOptions(flags));
  const files = await withHistory(repository, (history) => history.diff(paths));
  if (flags.asJson) printJson({ files });
  else if (files.length === 0) printError(`There is no change to show${paths.length > 0 ? " in those paths" : ""}.`);
  else write(process.stdout, `${patch(files, styleFor(process.stdout))}\n`);
}

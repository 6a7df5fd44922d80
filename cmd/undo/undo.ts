import { EXIT_CODES } from "../../lib/base/mod.ts";
import {
  lastChangingTurn,
  namedSession,
  Repository,
  withHistory,
} from "../../lib/repository/mod.ts";
import type { UndoReport } from "../../lib/undo/mod.ts";
import { type CommonFlags, resumeOf, terraOptions } from "../cli/flags.ts";
import { printError, printJson, report, write } from "../cli/io.ts";
import { patch, undoText } from "../render/changes.ts";
import { styleFor } from "../render/style.ts";

interface UndoFlags extends CommonFlags {
  preview?: boolean;
  force?: boolean;
  unattributed?: boolean;
}

function conclude(outcome: UndoReport, verb: string, flags: UndoFlags): number {
  const { files, conflicts, unsaved, unattributed = [], moved = null, warning } = outcome;
  const status = conflicts.length > 0 || moved ? "needs_input" : "done";
  report(
    flags,
    { status, preview: Boolean(flags.preview), files, conflicts, unsaved, unattributed, moved },
    () => undoText({ ...outcome, warning: undefined }, verb, flags.preview),
  );
  if (warning) printError(warning);
  return EXIT_CODES[warning ? "failed" : status];
}

function scopeOf(flags: UndoFlags): { repository: Repository; session: string | undefined } {
  const repository = new Repository(terraOptions(flags));
  return { repository, session: namedSession(repository, resumeOf(flags)) };
}

export async function undo(paths: string[], flags: UndoFlags): Promise<number> {
  const { repository, session } = scopeOf(flags);
  const { preview, force, unattributed } = flags;
  const selection = {
    paths,
    preview,
    force,
    unattributed,
    lastTurn: lastChangingTurn(repository, session),
  };
  return conclude(
    await withHistory(repository, (history) => history.undo(selection), session),
    "undo",
    flags,
  );
}

export async function redo(flags: UndoFlags): Promise<number> {
  const { repository, session } = scopeOf(flags);
  return conclude(
    await withHistory(repository, (history) => history.redo(flags), session),
    "redo",
    flags,
  );
}

export async function diff(paths: string[], flags: UndoFlags): Promise<void> {
  const { repository, session } = scopeOf(flags);
  const files = await withHistory(repository, (history) => history.diff(paths), session);
  if (flags.asJson) printJson({ files });
  else if (files.length === 0) {
    printError(`There is no change to show${paths.length > 0 ? " in those paths" : ""}.`);
  } else write(process.stdout, `${patch(files, styleFor(process.stdout))}\n`);
}

import { type Action, hashOf, type JudgedFile, type PathFact, TerraError } from "../base/mod.ts";
import type { PathPolicy } from "../config/mod.ts";
import { type Checkpoints, readFile } from "../workspace/mod.ts";
import type { Caller } from "./door.ts";
import type { SeenFiles } from "./seen_files.ts";
import type { TurnRecord } from "./turn_record.ts";

interface FileParts {
  checkpoints: Checkpoints;
  policy: PathPolicy;
  seen: SeenFiles;
  record: TurnRecord;
}

/** The one file that the cages judged, and the only ways to touch it. */
export function judgedFile(
  { checkpoints, policy, seen, record }: FileParts,
  action: Action,
  path: PathFact | undefined,
  { actor, log }: Caller,
): JudgedFile {
  if (!path) throw new TerraError("This tool's action names no file.");
  let read: Buffer | undefined;
  return {
    ...path,
    read: () => read = readFile(path.real),
    markSeen: (content) => seen.mark(log, path.real, content),
    write(content) {
      if (action.kind !== "write") throw new TerraError("This tool's action is not a write.");
      // An edit does not show the agent what else has changed in the file.
      const knewIt = action.wholeFile || (read && log.state.seen.get(path.real) === hashOf(read));
      checkpoints.write(path.real, content, actor.name);
      // Only a template: the user may fill a real `.env` with secrets later.
      const isNewTemplate = path.guard === "hidden" && /\.(example|sample|template)$/.test(path.shown);
      if (isNewTemplate) policy.reveal(path.shown);
      if (knewIt) seen.mark(log, path.real, content);
      if (path.zone === "granted") record.notUndoable.add(path.shown);
    },
  };
}

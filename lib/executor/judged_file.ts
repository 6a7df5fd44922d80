import { relative } from "node:path";
import { type Actor, hashOf, TerraError } from "../base/mod.ts";
import type { Action } from "../caging/mod.ts";
import type { PathFact, PathPolicy } from "../config/mod.ts";
import type { SessionLog } from "../log/mod.ts";
import type { Checkpoints } from "../undo/mod.ts";
import { lookalikeOf, readFile, spelledOut } from "../workspace/mod.ts";
import type { SeenFiles } from "./seen_files.ts";
import type { JudgedFile } from "./tool.ts";
import type { TurnRecord } from "./turn_record.ts";

export interface FileParts {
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
  { actor, log }: { actor: Actor; log: SessionLog },
): JudgedFile {
  if (!path) throw new TerraError("This tool's action names no file.");
  const twin = path.type === "missing" && path.zone === "workspace"
    ? lookalikeOf(path.real)
    : undefined;
  if (twin) {
    const shown = spelledOut(relative(policy.settings.cwd, twin));
    const other = action.kind === "write" ? " If you mean a second one, make it with bash." : "";
    throw new TerraError(
      `There is no ${spelledOut(path.shown)}, but ${shown} looks the same. Use that path.${other}`,
    );
  }
  let read: Buffer | undefined;
  return {
    ...path,
    read: () => read = readFile(path.real),
    markSeen: (content, part) => seen.mark(log, path.real, content, part),
    write(content) {
      if (action.kind !== "write") throw new TerraError("This tool's action is not a write.");
      const known = log.state.seen.get(path.real);
      const now = action.wholeFile && (known || path.type === "missing")
        ? readFile(path.real)
        : undefined;
      // The cages looked before any wait for an approval, or for another Terra.
      if (now && known?.hash !== hashOf(now)) {
        throw new TerraError(`${path.shown} has just changed. Read it again.`);
      }
      // An edit does not show the agent what else has changed in the file.
      const knewIt = action.wholeFile || (read && known?.hash === hashOf(read) && !known.unread);
      checkpoints.write(path.real, content, actor.name);
      if (path.zone === "workspace") policy.reveal(path.shown);
      if (knewIt) seen.mark(log, path.real, content);
      if (path.zone === "granted") record.noteBeyondUndo(path.shown);
    },
  };
}

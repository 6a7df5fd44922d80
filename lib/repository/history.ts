import { storeFolder } from "../config/mod.ts";
import { readEntries, sessionFile } from "../log/mod.ts";
import { Checkpoints, History } from "../undo/mod.ts";
import type { Repository } from "./repository.ts";

/**
 * Runs `use` on the workspace's history, outside any session: all of it, or that of the session
 * with this id.
 */
export async function withHistory<T>(
  repository: Repository,
  use: (history: History) => Promise<T> | T,
  session?: string,
): Promise<T> {
  const project = await repository.look();
  using audit = await repository.audit(project);
  const checkpoints = await Checkpoints.open(project.tree, project.places);
  try {
    return await use(new History(checkpoints, audit, session));
  } finally {
    await checkpoints.close();
  }
}

/** The id of the session that `--resume` or `--continue` names. */
export function namedSession(
  repository: Repository,
  resume: string | true | undefined,
): string | undefined {
  if (resume === true) return repository.latestSession();
  return resume && sessionFile(storeFolder(repository.places), resume).id;
}

/** A session's last turn that changed files. If the checkpoints lack it, they were lost. */
export function lastChangingTurn(
  repository: Repository,
  session = namedSession(repository, true),
): string | undefined {
  let turn: string | undefined;
  for (
    const entry of session
      ? readEntries(sessionFile(storeFolder(repository.places), session).file)
      : []
  ) {
    if (entry.type === "receipt" && entry.receipt.changed.length > 0) turn = entry.turn;
  }
  return turn;
}

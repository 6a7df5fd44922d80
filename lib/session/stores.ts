import { storeFolder } from "../config/mod.ts";
import { listSessions, readEntries, sessionFile } from "../log/mod.ts";
import type { Memory } from "../memory/mod.ts";
import { Checkpoints, History, type Project } from "../workspace/mod.ts";
import type { Repository } from "./repository.ts";

/** Runs `use` on the workspace's history, outside any session. */
export async function withHistory<T>(repository: Repository, use: (history: History) => Promise<T> | T): Promise<T> {
  const project = await repository.look();
  using audit = await repository.audit(project);
  const checkpoints = await Checkpoints.open(project.tree, project.places);
  try {
    return await use(new History(checkpoints, audit));
  } finally {
    await checkpoints.close();
  }
}

export async function withMemory<T>(
  repository: Repository,
  warn: (text: string) => void,
  use: (memory: Memory, project: Project) => Promise<T>,
): Promise<T> {
  const project = await repository.look();
  await using opened = repository.memory(project, warn);
  return await use(opened.memory, project);
}

/** The latest session's last turn that changed files. If the checkpoints lack it, they were lost. */
export function lastChangingTurn({ places }: Repository): string | undefined {
  const stores = storeFolder(places);
  const [latest] = listSessions(stores, 1);
  let turn: string | undefined;
  for (const entry of latest ? readEntries(sessionFile(stores, latest.id).file) : []) {
    if (entry.type === "receipt" && entry.receipt.changed.length > 0) turn = entry.turn;
  }
  return turn;
}

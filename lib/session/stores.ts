import { join } from "node:path";
import { stat, TerraError } from "../base/mod.ts";
import { prepareStores, storeFolder } from "../config/mod.ts";
import { Audit, listSessions, readEntries, sessionFile } from "../log/mod.ts";
import { Checkpoints, History } from "../workspace/mod.ts";
import type { Project } from "./project.ts";

export const openAudit = ({ places, git }: Project): Promise<Audit> =>
  Audit.open(prepareStores(places, git.tracked), places);

/** Runs `use` on the workspace's history, outside any session. */
export async function withHistory<T>(project: Project, use: (history: History) => Promise<T> | T): Promise<T> {
  await using resources = new AsyncDisposableStack();
  const audit = resources.adopt(await openAudit(project), (opened) => opened.close());
  const checkpoints = resources.adopt(await Checkpoints.open(project.tree, project.places), (opened) => opened.close());
  return await use(new History(checkpoints, audit));
}

/** The latest session's last turn that changed files. If the checkpoints lack it, they were lost. */
export function lastChangingTurn({ places }: Project): string | undefined {
  const stores = storeFolder(places);
  const [latest] = listSessions(stores, 1);
  let turn: string | undefined;
  for (const entry of latest ? readEntries(sessionFile(stores, latest.id).file) : []) {
    if (entry.type === "receipt" && entry.receipt.changed.length > 0) turn = entry.turn;
  }
  return turn;
}

/** Opens the stores that exist, and throws for the first that is unfit. */
export async function inspectStores(project: Project): Promise<string> {
  if (!stat(join(storeFolder(project.places), "audit.db"))) return " (made on first use)";
  await withHistory(project, () => {});
  const audit = await openAudit(project);
  const { problem, entries } = audit.verify();
  audit.close();
  if (problem) {
    throw new TerraError(
      `The audit chain is broken: ${problem}. To start a new chain, move audit.db and $TERRA_HOME/audit/${project.places.id}.head aside.`,
    );
  }
  return ` (${entries} audit entries, verified)`;
}

import { join } from "node:path";
import { Masker, messageOf, stat } from "../base/mod.ts";
import { storeFolder } from "../config/mod.ts";
import { logsIn, readEntries } from "../log/mod.ts";
import type { Repository } from "../repository/mod.ts";
import { byModel, goalsInSession, type ModelRecord } from "./goals.ts";
import { type Trouble, troublesInAudit, troublesInSession } from "./troubles.ts";

const MOST_SESSIONS = 500;
const MOST_AUDIT_ENTRIES = 100_000;
const MOST_SHOWN = 30;

export interface Insights {
  sessions: number;
  /** What happened more than once, the most frequent first. */
  troubles: (Trouble & { count: number })[];
  models: ModelRecord[];
}

function tallied(troubles: Trouble[], masker: Masker): Insights["troubles"] {
  const groups = [...Map.groupBy(troubles, ({ kind, what }) => `${kind} ${what}`).values()];
  const repeated = groups.filter(({ length }) => length > 1).sort((a, b) => b.length - a.length);
  const rows = repeated.flatMap((group) => {
    // A remedy that some session found is better than advice to find one.
    const best = group.find(({ mend }) => mend.startsWith("In ")) ?? group[0];
    return best
      ? {
        kind: best.kind,
        what: masker.mask(best.what),
        count: group.length,
        mend: masker.mask(best.mend),
      }
      : [];
  });
  // A host that was refused was also asked about.
  return rows.filter(({ mend }, at) => rows.findIndex((row) => row.mend === mend) === at).slice(
    0,
    MOST_SHOWN,
  );
}

/** Reads the latest sessions and the audit trail. What cannot be read is named, and left out. */
export async function gatherInsights(
  repository: Repository,
  warn: (text: string) => void,
): Promise<Insights> {
  const stores = storeFolder(repository.places);
  const sessions = logsIn(stores).slice(0, MOST_SESSIONS).flatMap(({ file }) => {
    try {
      const entries = [...readEntries(file)];
      return { troubles: troublesInSession(entries), goals: goalsInSession(entries) };
    } catch (error) {
      warn(`${file} is left out: ${messageOf(error)}`);
      return [];
    }
  });
  let troubles = sessions.flatMap((session) => session.troubles);
  try {
    using audit = stat(join(stores, "audit.db")) && await repository.audit(await repository.look());
    troubles = [...troubles, ...troublesInAudit(audit?.recent(MOST_AUDIT_ENTRIES) ?? [])];
  } catch (error) {
    warn(`The audit trail is left out: ${messageOf(error)}`);
  }
  const models = byModel(sessions.flatMap(({ goals }) => goals));
  return {
    sessions: sessions.length,
    troubles: tallied(troubles, new Masker(process.env)),
    models,
  };
}

import { clip } from "../base/mod.ts";
import { describeGrant } from "../config/mod.ts";
import type { AuditEntry, Entry } from "../log/mod.ts";
import { commandRuns, isTelling, remedyIn } from "../memory/mod.ts";

/** Something that happened, and the setting or line that would mend it. */
export interface Trouble {
  kind: "failing" | "refused" | "asked";
  what: string;
  mend: string;
}

const CONSTITUTION = "in .terra/constitution.toml, then terra trust";
const SETTING = /\b((sandbox|rules|limits)\.\w+|protected_paths|approval)\b/;

const leadingWords = (command: string) =>
  /^[\w./-]+( [a-z][\w-]*(?= |$))?/.exec(command)?.[0] ?? command;

function asked({ tool, subject, grants, answer }: AuditEntry, reason: string): Trouble {
  const named = Array.isArray(grants) && grants.length > 0 ? grants.join(", ") : undefined;
  const call = tool === "bash" ? leadingWords(String(subject)) : String(tool);
  const what = named ?? call;
  if (answer === "no") {
    return {
      kind: "asked",
      what: `${what}, which you refuse`,
      mend: `In AGENTS.md: Do not use ${call}.`,
    };
  }
  if (named) return { kind: "asked", what, mend: `${named} ${CONSTITUTION}` };
  if (reason.includes('approval = "ask"')) {
    return { kind: "asked", what: "each change", mend: "terra config set approval auto" };
  }
  if (tool === "bash") {
    return {
      kind: "asked",
      what,
      mend: `[[commands]] match = ${JSON.stringify(call)}, verdict = "allow" ${CONSTITUTION}`,
    };
  }
  const isExternal = call.includes("__");
  return {
    kind: "asked",
    what,
    mend: isExternal
      ? `--allow ${call}`
      : `In AGENTS.md, say how to avoid this: ${clip(reason, 100)}`,
  };
}

function refused({ kind, cage, subject, reason }: AuditEntry): Trouble {
  if (kind === "network") {
    const host = String(subject).replace(/:\d+$/, "");
    return {
      kind: "refused",
      what: host,
      mend: `${describeGrant({ setting: "domains", value: host })} ${CONSTITUTION}`,
    };
  }
  const [cause = ""] = String(reason).split(/(?<=\.) (?=[A-Z])|\n/);
  const setting = SETTING.exec(String(reason))?.[0];
  const warning = `in AGENTS.md: ${clip(cause, 100)}`;
  const mend = setting ? `Change ${setting}, or say ${warning}` : `Say ${warning}`;
  return { kind: "refused", what: `${cage} cage: ${clip(cause, 100)}`, mend };
}

/** What was refused or asked about. A question's reason is with the action before it. */
export function* troublesInAudit(entries: AuditEntry[]): Generator<Trouble> {
  let reason = "";
  for (const entry of entries) {
    if (entry.kind === "action") reason = String(entry.reason ?? "");
    if (entry.kind === "approval") yield asked(entry, reason);
    else if (entry.verdict === "block" && entry.kind !== "reply") yield refused(entry);
  }
}

/** The commands that failed in one session, and never passed there as they were. */
export function troublesInSession(entries: Entry[]): Trouble[] {
  const failed: string[] = [];
  const passed: string[] = [];
  for (const run of commandRuns(entries)) {
    if (isTelling(run.command)) (run.passed ? passed : failed).push(run.command);
  }
  return failed.filter((command) => !passed.includes(command)).map((what) => {
    const remedy = passed.find((command) => remedyIn(what, command));
    const advice = remedy
      ? `Run \`${remedy}\`, not \`${what}\`.`
      : `what to run in place of \`${what}\``;
    return {
      kind: "failing",
      what,
      mend: remedy ? `In AGENTS.md: ${advice}` : `Say in AGENTS.md ${advice}`,
    };
  });
}

import * as z from "zod";
import {
  checked,
  clip,
  count,
  invalid,
  messageOf,
  parseJson,
  readText,
} from "../../lib/base/mod.ts";
import { type Audit, type AuditEntry, verifyExport } from "../../lib/log/mod.ts";
import { Repository } from "../../lib/repository/mod.ts";
import { type CommonFlags, terraOptions } from "../cli/flags.ts";
import { printJson, report, table } from "../cli/io.ts";

const exported = z.object({
  version: z.literal(1, "this Terra reads only version 1. Upgrade Terra"),
  public_key: z.string(),
  head: z.object({ seq: z.int(), hash: z.string(), signature: z.string() }).nullable(),
  entries: z.array(z.object({ seq: z.int(), body: z.string(), hash: z.string() })),
});

async function withAudit<T>(flags: CommonFlags, use: (audit: Audit) => T): Promise<T> {
  const repository = new Repository(terraOptions(flags));
  using audit = await repository.audit(await repository.look());
  return use(audit);
}

function resultOf({ verdict, answer, ok }: AuditEntry): unknown {
  if (ok === undefined) return verdict ?? answer ?? "";
  return ok ? "ok" : "failed";
}

function row(entry: AuditEntry): string[] {
  const { seq, time, agent, kind, tool, action, subject, summary, files, lost } = entry;
  const result = resultOf(entry);
  const detail = subject ?? summary ?? files ?? (lost ? `${lost} earlier entries are gone` : "");
  return [
    seq,
    String(time).slice(0, 19),
    agent ?? "user",
    kind,
    tool ?? action ?? "",
    result,
    clip(String(detail), 80),
  ]
    .map(String);
}

export async function show(flags: CommonFlags & { last: string }): Promise<void> {
  const most = checked(z.coerce.number().int().positive(), flags.last, "--last");
  report(
    flags,
    await withAudit(flags, (audit) => audit.recent(most)),
    (entries) => table(entries.map(row)) || "The audit trail is empty.",
  );
}

function verifyFile(file: string, keyFile: string | undefined) {
  const [text, key] = [file, keyFile].map((path) => {
    const content = path === undefined ? undefined : readText(path, 1000);
    if (path !== undefined && content === undefined) throw invalid(`There is no file ${path}.`);
    return content;
  });
  const chain = checked(exported, parseJson(text ?? ""), `${file} is not an audit export`);
  try {
    return verifyExport(chain, key);
  } catch (error) {
    throw invalid(`Cannot use the public key (${messageOf(error)}). Give it in PEM form.`);
  }
}

export async function verify(
  file: string | undefined,
  flags: CommonFlags & { key?: string },
): Promise<number> {
  if (flags.key !== undefined && !file) {
    throw invalid("--key is for an export. Name one, or leave out --key.");
  }
  const outcome = file
    ? verifyFile(file, flags.key)
    : await withAudit(flags, (audit) => audit.verify());
  report(
    flags,
    outcome,
    ({ ok, entries, key, problem }) =>
      ok
        ? `The chain holds: ${count(entries, "entry", "entries")}, signed by key ${key}.`
        : `The chain is broken: ${problem}.`,
  );
  return outcome.ok ? 0 : 1;
}

export const exportChain = async (flags: CommonFlags): Promise<void> =>
  printJson(await withAudit(flags, (audit) => audit.export()));

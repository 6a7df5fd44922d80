import { createPublicKey, type KeyObject, verify } from "node:crypto";
import { hashOf } from "../../base/mod.ts";

export const GENESIS = "0".repeat(64);

export interface Link {
  seq: number;
  /** JSON text, hashed exactly as it is stored. */
  body: string;
  hash: string;
}

export interface ChainHead {
  seq: number;
  hash: string;
  signature: string;
}

export interface AuditExport {
  version: 1;
  public_key: string;
  head: ChainHead | null;
  entries: Link[];
}

export interface AuditReport {
  ok: boolean;
  entries: number;
  problem: string | null;
  /** The start of the SHA-256 of the public key that signed the head. */
  key: string;
}

export const linkHash = (previous: string, seq: number, body: string): string =>
  hashOf(`${previous}\n${seq}\n${body}`);
export const headMessage = ({ seq, hash }: Omit<ChainHead, "signature">): Buffer =>
  Buffer.from(`terra-audit-1\n${seq}\n${hash}`);

export const isSigned = (head: ChainHead, key: KeyObject): boolean =>
  verify(null, headMessage(head), key, Buffer.from(head.signature, "base64"));

/** `anchor` is a head that was once written: a chain that does not reach it was cut back. */
export function verifyChain(
  links: Iterable<Link>,
  head: ChainHead | null,
  key: KeyObject,
  anchor?: Omit<ChainHead, "signature">,
): AuditReport {
  let last = { seq: 0, hash: GENESIS };
  const report = (problem: string | null) => ({
    ok: problem === null,
    entries: last.seq,
    problem,
    key: hashOf(key.export({ type: "spki", format: "der" })).slice(0, 16),
  });
  for (const link of links) {
    if (link.seq !== last.seq + 1) return report(`entry ${last.seq + 1} was removed`);
    if (link.hash !== linkHash(last.hash, link.seq, link.body)) {
      return report(`entry ${link.seq} was edited or moved`);
    }
    if (link.seq === anchor?.seq && link.hash !== anchor.hash) {
      return report(`the chain was replaced before entry ${link.seq}`);
    }
    if (link.body.startsWith('{"kind":"break"')) {
      return report(`the chain was found broken before entry ${link.seq}`);
    }
    if (link.body.startsWith('{"kind":"restart"')) {
      return report("an earlier chain of this workspace was removed");
    }
    last = link;
  }
  if (last.seq < Math.max(head?.seq ?? 0, anchor?.seq ?? 0)) {
    return report(`the entries after ${last.seq} were cut off`);
  }
  if (last.seq === 0) return report(null);
  return report(
    head?.seq === last.seq && head.hash === last.hash && isSigned(head, key)
      ? null
      : "the head's signature does not match",
  );
}

/**
 * Needs no secret. Without `publicKey`, the export's own is used, and the caller should compare
 * `key`.
 */
export function verifyExport(exported: AuditExport, publicKey = exported.public_key): AuditReport {
  const report = verifyChain(exported.entries, exported.head, createPublicKey(publicKey));
  return report.entries === 0 && report.ok
    ? { ...report, ok: false, problem: "the export holds no entries" }
    : report;
}

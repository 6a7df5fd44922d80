import {
  createPrivateKey,
  createPublicKey,
  generateKeyPairSync,
  type KeyObject,
  sign,
} from "node:crypto";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import {
  codeOf,
  type Database,
  messageOf,
  NO_ROOM,
  openDatabase,
  readText,
  stat,
  StoreError,
  TerraError,
  writeAtomic,
} from "../../base/mod.ts";
import {
  type AuditExport,
  type AuditReport,
  type ChainHead,
  GENESIS,
  headMessage,
  isSigned,
  type Link,
  linkHash,
  verifyChain,
} from "./chain.ts";

const MIGRATIONS = [`
  CREATE TABLE entries (seq INTEGER PRIMARY KEY, body TEXT NOT NULL, hash TEXT NOT NULL);
  CREATE TABLE head (id INTEGER PRIMARY KEY CHECK (id = 1), seq INTEGER NOT NULL, hash TEXT NOT NULL, signature TEXT NOT NULL);
`];

export interface AuditEntry {
  kind:
    | "action"
    | "approval"
    | "outcome"
    | "reply"
    | "verdict"
    | "network"
    | "undo"
    | "restart"
    | "break";
  session?: string;
  agent?: string;
  [detail: string]: unknown;
}

function loadKey(file: string): KeyObject {
  if (!stat(file)) {
    const draft = `${file}.${process.pid}`;
    writeAtomic(
      draft,
      generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" }),
    );
    try {
      // A link fails if another process made the key first; a rename would replace it.
      fs.linkSync(draft, file);
    } catch (error) {
      if (codeOf(error) !== "EEXIST") throw error;
    } finally {
      fs.rmSync(draft);
    }
  }
  try {
    return createPrivateKey(fs.readFileSync(file));
  } catch (error) {
    throw new TerraError(
      `Cannot use the audit key ${file} (${messageOf(error)}). Restore it, or move it aside.`,
    );
  }
}

/**
 * A hash chain with a signed head. A copy of the head in `$TERRA_HOME` shows when the chain was cut
 * back.
 */
export class Audit implements Disposable {
  /** The head that this process wrote last, whose signature needs no second look. */
  #written = "";
  #anchorDescriptor: number | undefined;

  private constructor(
    private readonly db: Database,
    private readonly key: KeyObject,
    private readonly anchorFile: string,
  ) {}

  static async open(
    stores: string,
    { terraHome, id }: { terraHome: string; id: string },
  ): Promise<Audit> {
    const db = await openDatabase(join(stores, "audit.db"), {
      migrations: MIGRATIONS,
      holds: "the audit trail so far",
    });
    return new Audit(
      db,
      loadKey(join(terraHome, "keys", "audit.pem")),
      join(terraHome, "audit", `${id}.head`),
    );
  }

  #head(): ChainHead | null {
    return this.db.query<ChainHead, []>("SELECT seq, hash, signature FROM head").get();
  }

  #anchor(): Omit<ChainHead, "signature"> | undefined {
    const [, seq, hash] = /^1 (\d+) ([0-9a-f]{64})/.exec(readText(this.anchorFile) ?? "") ?? [];
    return hash ? { seq: Number(seq), hash } : undefined;
  }

  /** Throws if the entries cannot be stored; the caller must then not act. */
  append(...entries: AuditEntry[]): void {
    try {
      this.#saveAnchor(this.db.write(() => this.#extend(entries)));
    } catch (error) {
      const cause = error instanceof StoreError
        ? error.message
        : `${messageOf(error)}. ${NO_ROOM}.`;
      throw new TerraError(`Cannot write the audit trail, so Terra stopped. ${cause}`);
    }
  }

  #extend(entries: AuditEntry[]): Omit<ChainHead, "signature"> {
    let last =
      this.db.query<Link, []>("SELECT seq, hash FROM entries ORDER BY seq DESC LIMIT 1").get() ??
        { seq: 0, hash: GENESIS };
    const time = new Date().toISOString();
    for (
      const { kind, ...details } of [
        ...last.hash === this.#written ? [] : this.#damage(last),
        ...entries,
      ]
    ) {
      const body = JSON.stringify({ kind, time, ...details });
      last = { seq: last.seq + 1, hash: linkHash(last.hash, last.seq + 1, body) };
      this.db.query("INSERT INTO entries VALUES (?, ?, ?)").run(last.seq, body, last.hash);
    }
    const signature = sign(null, headMessage(last), this.key).toString("base64");
    this.db.query("INSERT OR REPLACE INTO head VALUES (1, ?, ?, ?)").run(
      last.seq,
      last.hash,
      signature,
    );
    this.#written = last.hash;
    return last;
  }

  /**
   * Signing on top of a tampered chain would launder it, so what is found is written into the chain
   * for good.
   */
  #damage(last: Omit<ChainHead, "signature">): AuditEntry[] {
    const head = this.#head();
    const anchor = this.#anchor();
    if (!head && last.seq === 0) return anchor ? [{ kind: "restart", lost: anchor.seq }] : [];
    const anchored = !anchor ||
      this.db.query<Link, [number]>("SELECT hash FROM entries WHERE seq = ?").get(anchor.seq)
          ?.hash === anchor.hash;
    return head?.hash === last.hash && anchored && isSigned(head, createPublicKey(this.key))
      ? []
      : [{ kind: "break" }];
  }

  /**
   * One small write in place, after the commit: a kill leaves the anchor behind the chain, never
   * ahead of it.
   */
  #saveAnchor({ seq, hash }: Omit<ChainHead, "signature">): void {
    if (this.#anchorDescriptor === undefined) {
      fs.mkdirSync(dirname(this.anchorFile), { recursive: true, mode: 0o700 });
      this.#anchorDescriptor = fs.openSync(
        this.anchorFile,
        fs.constants.O_WRONLY | fs.constants.O_CREAT,
        0o600,
      );
    }
    fs.writeSync(this.#anchorDescriptor, `1 ${String(seq).padStart(12, "0")} ${hash}\n`, 0);
  }

  #links(): Iterable<Link> {
    return this.db.rows<Link>("SELECT seq, body, hash FROM entries ORDER BY seq");
  }

  verify(): AuditReport {
    const anchor = this.#anchor();
    return this.db.read(() =>
      verifyChain(this.#links(), this.#head(), createPublicKey(this.key), anchor)
    );
  }

  /** The newest `most` entries, oldest first. */
  recent(most: number): (AuditEntry & { seq: number })[] {
    return this.db.query<Link, [number]>("SELECT seq, body FROM entries ORDER BY seq DESC LIMIT ?")
      .all(most)
      .reverse().map(({ seq, body }) => ({ seq, ...JSON.parse(body) }));
  }

  export(): AuditExport {
    const public_key = String(createPublicKey(this.key).export({ type: "spki", format: "pem" }));
    return this.db.read(() => ({
      version: 1 as const,
      public_key,
      head: this.#head(),
      entries: [...this.#links()],
    }));
  }

  [Symbol.dispose](): void {
    if (this.#anchorDescriptor !== undefined) fs.closeSync(this.#anchorDescriptor);
    this.db.close();
  }
}

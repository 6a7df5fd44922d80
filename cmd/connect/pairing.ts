import { randomBytes, timingSafeEqual } from "node:crypto";
import * as z from "zod";
import { checked, hashOf, parseJson, readText, writeAtomic } from "../../lib/base/mod.ts";
import type { ChatMessage } from "../../lib/plugins/terva/host/mod.ts";

/** 32 letters and digits that are not mistaken for each other. Ten of them are beyond guessing. */
const ALPHABET = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789";

const record = z.object({
  version: z.literal(1, "this Terra reads only version 1. Upgrade Terra"),
  owner: z.object({ user: z.string(), chat: z.string() }).optional(),
  groups: z.array(z.tuple([z.string(), z.enum(["mentions", "all"])])).default([]),
  /** By `WORKSPACE:CHAT`. */
  sessions: z.record(z.string(), z.string()).default({}),
});

export const isDirect = ({ chat_kind = "dm" }: ChatMessage): boolean =>
  chat_kind === "dm" || chat_kind === "";

/** Who owns a connector, which groups it listens in, and each chat's session. */
export class Pairing {
  readonly code = Array.from(randomBytes(10), (byte) => ALPHABET[byte % 32]).join("");
  #record: z.infer<typeof record>;

  constructor(private readonly file: string, private readonly workspace: string) {
    this.#record = checked(record, parseJson(readText(file, 16) ?? '{"version":1}'), file);
  }

  #save(changes: Partial<z.infer<typeof record>>): void {
    writeAtomic(this.file, JSON.stringify(this.#record = { ...this.#record, ...changes }, null, 2));
  }

  get owner(): string | undefined {
    return this.#record.owner?.user;
  }

  /** Where approvals go. */
  get ownersChat(): string {
    return this.#record.owner?.chat ?? "";
  }

  /** The first direct message that holds the code makes its sender the owner. */
  tryCode(message: ChatMessage): boolean {
    const given = (message.text ?? "").trim().toUpperCase().replace(/^\/START\s+/, "");
    const fits = timingSafeEqual(Buffer.from(hashOf(given)), Buffer.from(hashOf(this.code)));
    if (this.owner || !fits || !isDirect(message) || !message.user_id) return false;
    this.#save({ owner: { user: message.user_id, chat: message.chat_id } });
    return true;
  }

  forget(): void {
    this.#save({ owner: undefined, groups: [], sessions: {} });
  }

  listensIn(chat: string): "mentions" | "all" | undefined {
    return new Map(this.#record.groups).get(chat);
  }

  listen(chat: string, to: "mentions" | "all" | undefined): void {
    const others = this.#record.groups.filter(([id]) => id !== chat);
    this.#save({ groups: to ? [...others, [chat, to]] : others });
  }

  sessionOf(chat: string): string | undefined {
    return this.#record.sessions[`${this.workspace}:${chat}`];
  }

  keepSession(chat: string, session: string): void {
    this.#save({ sessions: { ...this.#record.sessions, [`${this.workspace}:${chat}`]: session } });
  }
}

import { join } from "node:path";

/** For a session or an artifact. */
export const newId = (): string => crypto.randomUUID().replaceAll("-", "").slice(0, 12);

export const logPath = (stores: string, id: string): string =>
  join(stores, "sessions", `${id}.jsonl`);

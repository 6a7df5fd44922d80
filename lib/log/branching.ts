import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { writeAtomic } from "../base/mod.ts";
import { apply, type Conversation, conversationOf, emptyState, type Entry } from "./fold.ts";
import { fromTerra } from "./markers.ts";
import { newId } from "./names.ts";
import { readEntries } from "./reading.ts";

/**
 * The conversation as it was before the message that began `turn`, whatever was compacted since;
 * and that message.
 */
export function conversationBefore(
  file: string,
  turn: string,
): { conversation: Conversation; message: string } {
  const state = emptyState();
  let conversation: Conversation | undefined;
  for (const entry of readEntries(file, true)) {
    if (entry.agent) continue;
    if (conversation && (entry.type === "user" || entry.type === "sent")) {
      return { conversation, message: entry.type === "user" ? entry.text : "" };
    }
    if (entry.type === "sent" && entry.turn === turn) conversation = conversationOf(state);
    apply(state, entry);
  }
  return { conversation: conversation ?? conversationOf(state), message: "" };
}

/**
 * A new session that begins as a copy. Returns its id. Its goal ends, since the record of the
 * changes stays with the first.
 */
export function forkLog(file: string, hasGoal: boolean): string {
  const id = newId();
  const ending: Entry[] = [{ type: "goal", goal: null }, {
    type: "note",
    text: fromTerra("Goal Mode has ended."),
    topic: "goal",
  }];
  const lines = (hasGoal ? ending : []).map((entry) => `${JSON.stringify(entry)}\n`).join("");
  writeAtomic(
    join(dirname(file), `${id}.jsonl`),
    Buffer.concat([readFileSync(file), Buffer.from(lines)]),
  );
  return id;
}

import { clip } from "../base/mod.ts";
import { textOf } from "../model/mod.ts";
import { readEntries } from "./reading.ts";

export interface TranscriptLine {
  role: "user" | "agent" | "tool";
  text: string;
}

/**
 * All that the user and the main agent said and did, also before a compaction. The calls in it are
 * not masked.
 */
export function* readTranscript(file: string): Generator<TranscriptLine> {
  for (const entry of readEntries(file)) {
    if (entry.agent) continue;
    if (entry.type === "user") yield { role: "user", text: entry.text };
    if (entry.type === "rewound") yield { role: "tool", text: entry.redone ? "/redo" : "/rewind" };
    if (entry.type === "receipt" && entry.receipt.proof) {
      yield { role: "tool", text: entry.receipt.proof };
    }
    if (entry.type !== "assistant") continue;
    const reply = textOf(entry.message);
    if (reply.trim()) yield { role: "agent", text: reply };
    for (const call of entry.message.calls) {
      yield { role: "tool", text: `${call.name} ${clip(call.arguments, 200)}` };
    }
  }
}

import { estimateTokens } from "../../base/mod.ts";
import type { Artifacts, HistoryMessage } from "../../log/mod.ts";
import { textOf } from "../../model/mod.ts";

type ArtifactShelf = Pick<Artifacts, "read">;

const SHORTEST_ENTRY = 200;

/** What an earlier compaction shelved is taken down again: a stub tells a summariser nothing. */
function wholeTextOf(message: HistoryMessage, shelf: ArtifactShelf): string {
  try {
    return message.artifact ? shelf.read(message.artifact).toString() : textOf(message);
  } catch {
    return textOf(message);
  }
}

/** One entry for each message, whole. */
export function transcriptOf(messages: readonly HistoryMessage[], shelf: ArtifactShelf): string[] {
  return messages.map((message) => {
    const text = wholeTextOf(message, shelf);
    if (message.role === "tool") return `tool: ${text}`;
    if (message.role === "user") return `${message.origin ?? "user"}: ${text}`;
    return `agent: ${
      [text, ...message.calls.map((call) => `${call.name} ${call.arguments}`)].join(" ").trim()
    }`;
  });
}

const endsOf = (text: string, length: number) =>
  text.length <= length ? text : `${text.slice(0, length / 2)}\n…\n${text.slice(-length / 2)}`;

/** The transcript within `tokens`. The longest entries lose their middles first. */
export function fittedTranscript(entries: readonly string[], tokens: number): string {
  let length = entries.reduce((longest, entry) => Math.max(longest, entry.length), 0);
  for (;; length = Math.floor(length * 0.8)) {
    const text = entries.map((entry) => endsOf(entry, length)).join("\n");
    const size = estimateTokens(text);
    if (size <= tokens) return text.toWellFormed();
    if (length <= SHORTEST_ENTRY) return endsOf(text, text.length * tokens / size).toWellFormed();
  }
}

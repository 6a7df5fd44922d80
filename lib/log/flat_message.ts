// A message as one string: what the library's `Provider` speaks, and what version 1 of the log
// holds.
import {
  blocksOfType,
  type Message,
  reasoningBlocks,
  reasoningOf,
  textBlocks,
  textOf,
  type ToolCall,
} from "../model/mod.ts";

export interface FlatReply {
  text: string;
  calls: ToolCall[];
  reasoning?: string;
  /** Signed reasoning blocks, which only the model named in `model` accepts back. */
  sealed?: unknown[];
  model?: string;
}

export type FlatMessage =
  | { role: "user"; text: string }
  | { role: "assistant" } & FlatReply
  | { role: "tool"; id: string; text: string; error?: boolean };

/** The same fields, with the text and the reasoning as blocks. */
export function inBlocks<Flat extends Omit<FlatReply, "calls">>(
  { text, reasoning, sealed, ...rest }: Flat,
) {
  return { ...rest, content: [...reasoningBlocks(reasoning, sealed), ...textBlocks(text)] };
}

export function flattened(message: Message): FlatMessage {
  const { content, ...rest } = message;
  const leftOut = blocksOfType(content, "image").map(({ mediaType }) =>
    `\n[${mediaType}, not shown]`
  );
  const { text: reasoning, sealed } = reasoningOf(message);
  return {
    ...rest,
    text: textOf(message) + leftOut.join(""),
    ...(reasoning && { reasoning }),
    ...(sealed.length > 0 && { sealed }),
  };
}

import { reasoningBlocks, textBlocks } from "../model/mod.ts";

/** A message as version 1 of the log holds it: one string. */
export interface FlatMessage {
  text: string;
  reasoning?: string;
  /** Signed reasoning blocks, which only the model that made them accepts back. */
  sealed?: unknown[];
}

/** The same fields, with the text and the reasoning as blocks. */
export function inBlocks<Flat extends FlatMessage>({ text, reasoning, sealed, ...rest }: Flat) {
  return { ...rest, content: [...reasoningBlocks(reasoning, sealed), ...textBlocks(text)] };
}

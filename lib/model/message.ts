export interface ToolCall {
  id: string;
  name: string;
  /** JSON text, exactly as the model wrote it; it may be malformed. */
  arguments: string;
  /** Fields that the endpoint attached and wants back, such as a signature. */
  extra?: Record<string, unknown>;
}

export type Image = { type: "image"; mediaType: string; base64: string };

export type Block =
  | { type: "text"; text: string }
  | Image
  /** `sealed` is the vendor's own signed item, which only the model that made it accepts back. */
  | { type: "reasoning"; text?: string; sealed?: unknown };

export interface AssistantMessage {
  role: "assistant";
  content: Block[];
  calls: ToolCall[];
  model?: string;
  /** The endpoint and protocol that it came through. Lines of released logs lack it. */
  via?: string;
  /**
   * The whole reply as the vendor sent it, where that has sealed reasoning, which holds only in its
   * own place.
   */
  native?: unknown[];
}

export type Message =
  | { role: "user"; content: Block[] }
  | AssistantMessage
  | { role: "tool"; id: string; content: Block[]; error?: boolean };

export const textBlocks = (text: string): Block[] => text ? [{ type: "text", text }] : [];

export const blocksOfType = <Type extends Block["type"]>(content: readonly Block[], type: Type) =>
  content.filter((block): block is Block & { type: Type } => block.type === type);

export const textOf = ({ content }: { content: readonly Block[] }): string =>
  blocksOfType(content, "text").map(({ text }) => text).join("");

/** The same content with other words. Its reasoning keeps its place before them. */
export const withText = (content: readonly Block[], text: string): Block[] => [
  ...blocksOfType(content, "reasoning"),
  ...textBlocks(text),
  ...blocksOfType(content, "image"),
];

export const reasoningBlocks = (text = "", sealed: readonly unknown[] = []): Block[] => [
  ...text ? [{ type: "reasoning" as const, text }] : [],
  ...sealed.map((item) => ({ type: "reasoning" as const, sealed: item })),
];

export function reasoningOf(
  { content }: { content: readonly Block[] },
): { text: string; sealed: unknown[] } {
  const blocks = blocksOfType(content, "reasoning");
  return {
    text: blocks.map(({ text = "" }) => text).join(""),
    sealed: blocks.map(({ sealed }) => sealed).filter((item) => item !== undefined),
  };
}

/** Sealed reasoning is bound to all that came before it, so it goes when any of that changes. */
export function unsealed<Kept extends Message>(message: Kept): Kept {
  const content = message.content.filter((block) =>
    block.type !== "reasoning" || block.sealed === undefined
  );
  const isSealed = content.length < message.content.length ||
    ("native" in message && message.native);
  return isSealed ? { ...message, content, native: undefined } : message;
}

/** Each image becomes a line that says why it is not there. */
export function withoutImages<Kept extends Message>(message: Kept, why: string): Kept {
  if (blocksOfType(message.content, "image").length === 0) return message;
  const note: Block = { type: "text", text: `\n[An image was left out: ${why}.]` };
  return {
    ...message,
    content: message.content.map((block) => block.type === "image" ? note : block),
  };
}

export interface ToolSchema {
  name: string;
  description: string;
  parameters: Record<string, unknown>;
}

export interface ToolCall {
  id: string;
  name: string;
  /** JSON text, exactly as the model wrote it; it may be malformed. */
  arguments: string;
  /** Fields that the endpoint attached and wants back, such as a signature. */
  extra?: Record<string, unknown>;
}

export type Block =
  | { type: "text"; text: string }
  | { type: "image"; mediaType: string; base64: string }
  /** `sealed` is the vendor's own signed item, which only the model that made it accepts back. */
  | { type: "reasoning"; text?: string; sealed?: unknown };

export interface AssistantMessage {
  role: "assistant";
  content: Block[];
  calls: ToolCall[];
  model?: string;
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

export function reasoningOf({ content }: { content: readonly Block[] }): { text: string; sealed: unknown[] } {
  const blocks = blocksOfType(content, "reasoning");
  return {
    text: blocks.map(({ text = "" }) => text).join(""),
    sealed: blocks.map(({ sealed }) => sealed).filter((item) => item !== undefined),
  };
}

export interface ToolSchema {
  name: string;
  description: string;
  parameters: Record<string, unknown>;
}

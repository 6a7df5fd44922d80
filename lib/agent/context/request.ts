import * as z from "zod";
import { estimateTokens } from "../../base/mod.ts";
import type { AnyTool } from "../../executor/mod.ts";
import type { SessionState } from "../../log/mod.ts";
import { blocksOfType, type Message, textOf, type ToolSchema } from "../../model/mod.ts";

/**
 * Bounds cost tokens in every request, and some endpoints refuse them. The executor checks them
 * anyway.
 */
const OMITTED = new Set([
  "$schema",
  "minimum",
  "maximum",
  "exclusiveMinimum",
  "minLength",
  "maxLength",
  "minItems",
  "maxItems",
]);

function plainSchema(input: z.ZodType, unlisted: readonly string[] = []): Record<string, unknown> {
  const schema = z.toJSONSchema(input, { io: "input" });
  for (const name of unlisted) delete schema.properties?.[name];
  return JSON.parse(
    JSON.stringify(
      schema,
      (key, value) => OMITTED.has(key) && typeof value !== "object" ? undefined : value,
    ),
  );
}

export const toolSchemas = (tools: readonly AnyTool[]): ToolSchema[] =>
  tools.map(({ name, description, input, parameters, unlisted }) => ({
    name,
    description,
    parameters: parameters ?? plainSchema(input, unlisted),
  }));

const sizes = new WeakMap<object, number>();

function cachedSize<T extends object>(item: T, measure: (item: T) => number): number {
  if (!sizes.has(item)) sizes.set(item, measure(item) + 5);
  return sizes.get(item) ?? 0;
}

function countedText(message: Message): string {
  const calls = message.role === "assistant" ? message.calls : [];
  return textOf(message) + calls.map((call) => call.name + call.arguments + call.id).join("");
}

const IMAGE_TOKENS = 1600;

const tokensOf = (message: Message) =>
  estimateTokens(countedText(message)) +
  blocksOfType(message.content, "image").length * IMAGE_TOKENS;
const tokensAsJson = (value: object) => estimateTokens(JSON.stringify(value));

export const estimateMessages = (messages: readonly Message[]): number =>
  messages.reduce((sum, message) => sum + cachedSize(message, tokensOf), 0);

/** In tokens, before the correction that `SessionState.tokenRatio` holds. */
export const estimateRequest = (
  { prefix, messages }: Pick<SessionState, "prefix" | "messages">,
): number => (prefix ? cachedSize(prefix, tokensAsJson) : 0) + estimateMessages(messages);

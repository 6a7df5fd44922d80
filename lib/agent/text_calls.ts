import { isRecord, parseJson } from "../base/mod.ts";
import type { ToolCall } from "../model/mod.ts";

const LONGEST = 1_000_000;
const DEEPEST = 100;

function nestsTooDeeply(text: string): boolean {
  let depth = 0;
  for (const [token] of text.matchAll(/"(?:[^"\\]+|\\.)*"?|[[\]{}]/gs)) {
    if (token[0] !== '"' && (depth += token === "[" || token === "{" ? 1 : -1) > DEEPEST) {
      return true;
    }
  }
  return false;
}

function fromJson(value: unknown): ToolCall[] | undefined {
  if (Array.isArray(value)) return allOf(value.map(fromJson));
  if (!isRecord(value)) return undefined;
  if (value.tool_calls || isRecord(value.function)) {
    return fromJson(value.tool_calls ?? value.function);
  }
  const input = value.arguments ?? value.parameters;
  if (typeof value.name !== "string" || input === undefined) return undefined;
  return [{
    id: "",
    name: value.name,
    arguments: typeof input === "string" ? input : JSON.stringify(input),
  }];
}

/**
 * Qwen's `<function=name><parameter=key>value</parameter></function>`. The executor gives the
 * values their types.
 */
function fromXml(text: string): ToolCall[] | undefined {
  const [, name, body = ""] = /^<function=([\w.-]+)>([^]*)<\/function>$/.exec(text) ?? [];
  const pairs = body.split("</parameter>").flatMap((part) => {
    const [, key, value = ""] = /^\s*<parameter=([\w-]+)>\n?([^]*)$/.exec(part) ?? [];
    return key ? [[key, value.replace(/\n$/, "")]] : [];
  });
  return name
    ? [{ id: "", name, arguments: JSON.stringify(Object.fromEntries(pairs)) }]
    : undefined;
}

const allOf = (parts: (ToolCall[] | undefined)[]) =>
  parts.every(Boolean) ? parts.flatMap((calls) => calls ?? []) : undefined;

/**
 * The calls that a weak model wrote as text. They count only as the whole reply: an example in
 * prose must not run.
 */
export function textCalls(reply: string, toolNames: readonly string[]): ToolCall[] {
  const text = reply.trim().replace(/^```\w*\n([^]*)\n```$/, "$1").replace(/^\[TOOL_CALLS\]/, "")
    .trim();
  if (text.length > LONGEST || !/^[<[{]/.test(text) || nestsTooDeeply(text)) return [];
  const blocks = text.split(/<\/?tool_call>|(?<=<\/function>)/).map((block) => block.trim()).filter(
    Boolean,
  );
  const calls = fromJson(parseJson(text)) ??
    allOf(blocks.map((block) => fromXml(block) ?? fromJson(parseJson(block)))) ?? [];
  return calls.every(({ name }) => toolNames.includes(name)) ? calls : [];
}

import { isRecord, parseJson } from "../../base/mod.ts";
import { blocksOfType, type Message, textBlocks, textOf } from "../message.ts";
import type { Reply } from "../provider.ts";
import { replyEnding } from "./endings.ts";
import {
  accepted,
  bearerHeaders,
  dataUrl,
  effortOf,
  isOwn,
  numberIn,
  type Protocol,
  soundArguments,
  stringIn,
  type Wire,
} from "./protocol.ts";

type Item = Record<string, unknown>;

const itemsIn = (value: unknown): Item[] => Array.isArray(value) ? value.filter(isRecord) : [];

const partsOf = (message: Message): Item[] => [
  { type: "input_text", text: textOf(message) || "(no output)" },
  ...blocksOfType(message.content, "image").map((image) => ({
    type: "input_image",
    image_url: dataUrl(image),
    detail: "auto",
  })),
];

function itemsOf(message: Message, wire: Wire): Item[] {
  if (message.role === "user") return [{ role: "user", content: partsOf(message) }];
  if (message.role === "tool") {
    const parts = partsOf(message);
    return [{
      type: "function_call_output",
      call_id: message.id,
      output: parts.length > 1 ? parts : parts[0]?.text,
    }];
  }
  if (message.native && isOwn(message, wire)) return itemsIn(message.native);
  // An item's own id would ask for the reasoning that came with it.
  const text = textOf(message) || (message.calls.length > 0 ? "" : "(no reply)");
  return [
    ...text
      ? [{
        type: "message",
        role: "assistant",
        content: [{ type: "output_text", text, annotations: [] }],
      }]
      : [],
    ...message.calls.map((call) => ({
      type: "function_call",
      call_id: call.id,
      name: call.name,
      arguments: soundArguments(call),
    })),
  ];
}

/**
 * Nothing is stored at the vendor, so reasoning comes back only with its content, and calls only
 * with their reasoning.
 */
function nativeOf(items: Item[]): Item[] | undefined {
  const reasoning = items.filter(({ type }) => type === "reasoning");
  const isWorthKeeping = reasoning.length > 0 || items.some(({ phase }) => phase);
  const isSound = (item: Item) =>
    item.type !== "function_call" || isRecord(parseJson(stringIn(item, "arguments")));
  return isWorthKeeping && reasoning.every((item) => item.encrypted_content) && items.every(isSound)
    ? items
    : undefined;
}

function replyOf(response: Item, streamed: Item[], streamedText: string): Reply {
  const status = stringIn(response, "status") || "completed";
  const reason = stringIn(response.incomplete_details, "reason") ||
    (status === "incomplete" ? "max_output_tokens" : status);
  // Azure may give the sealed content only at the end.
  const items = itemsIn(response.output).length >= streamed.length
    ? itemsIn(response.output)
    : streamed;
  const texts = items.filter(({ type }) => type === "message")
    .map(({ content }) =>
      itemsIn(content).map((part) => stringIn(part, "text") || stringIn(part, "refusal")).join("")
    );
  const { usage } = response;
  const input = numberIn(usage, "input_tokens");
  const details = isRecord(usage) ? usage.input_tokens_details : undefined;
  const cached = numberIn(details, "cached_tokens") ?? 0;
  return {
    content: textBlocks(texts.filter(Boolean).join("\n\n") || streamedText),
    calls: items.filter(({ type }) => type === "function_call").map((item) => ({
      id: stringIn(item, "call_id"),
      name: stringIn(item, "name"),
      arguments: stringIn(item, "arguments") || "{}",
    })),
    native: nativeOf(items),
    ...replyEnding(reason),
    billing: {
      cacheWrites: numberIn(details, "cache_write_tokens"),
      hasThinking: items.some(({ type }) => type === "reasoning"),
    },
    usage: input === undefined
      ? undefined
      : { input, cached, output: numberIn(usage, "output_tokens") ?? 0 },
  };
}

/** OpenAI's Responses, with nothing stored on the server. */
export const responses: Protocol = {
  body({ system, messages, tools, cacheKey }, wire) {
    const effort = effortOf(wire);
    const reasoning = {
      effort,
      ...accepted({ summary: wire.showsThinking ? "auto" : undefined }, wire),
    };
    return {
      model: wire.endpoint.model,
      stream: true,
      instructions: system,
      ...accepted({
        store: false,
        include: ["reasoning.encrypted_content"],
        reasoning: Object.values(reasoning).some(Boolean) ? reasoning : undefined,
        max_output_tokens: wire.maxOutput,
        prompt_cache_key: cacheKey,
      }, wire),
      // Without `strict: false`, every optional argument would be required.
      ...(tools.length > 0 &&
        { tools: tools.map((tool) => ({ type: "function", ...tool, strict: false })) }),
      input: messages.flatMap((message) => itemsOf(message, wire)),
    };
  },
  path: (base) => `${base}/responses`,
  headers: bearerHeaders,
  assemble({ onText, onThinking }) {
    const items: Item[] = [];
    let text = "";
    let ending: Item | undefined;
    return {
      add(event) {
        const delta = stringIn(event, "delta");
        switch (stringIn(event, "type").replace(/^response\./, "")) {
          case "output_text.delta":
          case "refusal.delta":
            text += delta;
            return onText(delta);
          case "reasoning_summary_text.delta":
          case "reasoning_text.delta":
            return onThinking?.(delta);
          case "output_item.done":
            return void items.push(...itemsIn([event.item]));
          case "completed":
          case "incomplete":
            [ending] = itemsIn([event.response]);
            return;
          // A server that ignores `stream` sends the whole response.
          case "":
            if (event.object === "response") ending = event;
        }
      },
      finish: () => ending && replyOf(ending, items, text),
    };
  },
};

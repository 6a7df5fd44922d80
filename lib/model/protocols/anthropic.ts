import { isRecord, parseJson } from "../../base/mod.ts";
import { nearest } from "../effort.ts";
import { blocksOfType, type Message, reasoningOf, textBlocks, textOf } from "../message.ts";
import { replyEnding } from "./endings.ts";
import {
  accepted,
  effortOf,
  isOwn,
  numberIn,
  type Protocol,
  soundArguments,
  stringIn,
  type Wire,
} from "./protocol.ts";

type WireBlock = Record<string, unknown>;

const DEFAULT_MAX_OUTPUT = 16_384;

const imagesIn = ({ content }: Message): WireBlock[] =>
  blocksOfType(content, "image").map(({ mediaType, base64 }) => ({
    type: "image",
    source: { type: "base64", media_type: mediaType, data: base64 },
  }));

function toolResult(message: Message & { role: "tool" }): WireBlock {
  const text = textOf(message) || "(no output)";
  const images = imagesIn(message);
  return {
    type: "tool_result",
    tool_use_id: message.id,
    content: images.length > 0 ? [{ type: "text", text }, ...images] : text,
    ...(message.error && { is_error: true }),
  };
}

function blocksOf(message: Message, wire: Wire): WireBlock[] {
  if (message.role === "user") return [...textBlocks(textOf(message)), ...imagesIn(message)];
  if (message.role === "tool") return [toolResult(message)];
  const own = isOwn(message, wire);
  if (own && message.native) return message.native.filter(isRecord).map((block) => ({ ...block }));
  // As released logs hold it.
  const sealed = own ? reasoningOf(message).sealed : [];
  const thinking = sealed.filter(isRecord).map((block) => ({ ...block }));
  const text = textBlocks(
    textOf(message).trim() || (message.calls.length === 0 ? "(no reply)" : ""),
  );
  const uses = message.calls.map((call) => ({
    type: "tool_use",
    id: call.id,
    name: call.name,
    input: JSON.parse(soundArguments(call)),
  }));
  return [...thinking, ...text, ...uses];
}

const isThinking = ({ type }: WireBlock) => type === "thinking" || type === "redacted_thinking";

/**
 * The blocks as they came, if any is signed. Unsigned thinking, which a proxy makes of another
 * vendor's, would be refused.
 */
function nativeOf(blocks: WireBlock[]): WireBlock[] | undefined {
  const kept = blocks.filter((block) =>
    isThinking(block)
      ? block.signature || block.data
      : block.type !== "text" || stringIn(block, "text").trim()
  );
  if (!kept.some(isThinking)) return undefined;
  return kept.map(({ partial_json: json, ...block }) => {
    const input = parseJson(String(json));
    return isRecord(input) ? { ...block, input } : block;
  });
}

export const anthropic: Protocol = {
  body({ system, messages, tools }, wire) {
    const { endpoint: { model }, learned, maxOutput, showsThinking } = wire;
    const effort = effortOf(wire);
    const thinking = {
      type: "adaptive",
      ...accepted({ display: showsThinking ? "summarized" : undefined }, wire),
    };
    const turns: { role: string; content: WireBlock[] }[] = [];
    for (const message of messages) {
      const role = message.role === "assistant" ? "assistant" : "user";
      if (turns.at(-1)?.role !== role) turns.push({ role, content: [] });
      turns.at(-1)?.content.push(...blocksOf(message, wire));
    }
    const systemBlock = { type: "text", text: system };
    if (!learned.has("refused", "cache_control")) {
      // The cache looks back only 20 blocks, so the end of the previous request is marked too.
      for (
        const block of [systemBlock, turns.at(-1)?.content.at(-1), turns.at(-3)?.content.at(-1)]
      ) {
        if (block) Object.assign(block, { cache_control: { type: "ephemeral" } });
      }
    }
    return {
      model,
      stream: true,
      max_tokens: maxOutput ?? DEFAULT_MAX_OUTPUT,
      ...accepted({
        thinking: effort === "none" ? undefined : thinking,
        output_config: effort &&
          { effort: nearest(effort, "low", "medium", "high", "xhigh", "max") },
      }, wire),
      system: [systemBlock],
      ...(tools.length > 0 &&
        { tools: tools.map(({ parameters, ...tool }) => ({ ...tool, input_schema: parameters })) }),
      messages: turns,
    };
  },

  headers: ({ key }) => ({ "anthropic-version": "2023-06-01", ...(key && { "x-api-key": key }) }),

  path: (base) => `${base.replace(/\/v1$/, "")}/v1/messages`,

  assemble({ onText, onThinking }) {
    const blocks = new Map<unknown, WireBlock>();
    const counts: Record<string, number> = {};
    let stop = "";
    const ofType = (...types: string[]) =>
      [...blocks.values()].filter(({ type }) => types.includes(String(type)));
    return {
      add(event) {
        const usage = isRecord(event.message) ? event.message.usage : event.usage;
        for (const key of isRecord(usage) ? Object.keys(usage) : []) {
          counts[key] = numberIn(usage, key) || (counts[key] ?? 0);
        }
        if (isRecord(event.content_block)) blocks.set(event.index, { ...event.content_block });
        stop = stringIn(event.delta, "stop_reason") || stop;
        const block = blocks.get(event.index);
        if (event.type !== "content_block_delta" || !block) return;
        for (const field of ["text", "thinking", "signature", "partial_json"]) {
          const piece = stringIn(event.delta, field);
          if (piece) block[field] = stringIn(block, field) + piece;
          if (piece && field === "text") onText(piece);
          if (piece && field === "thinking") onThinking?.(piece);
        }
      },
      finish() {
        if (!stop) return undefined;
        const cached = counts.cache_read_input_tokens ?? 0;
        const cacheWrites = counts.cache_creation_input_tokens ?? 0;
        const text = ofType("text").map((block) => stringIn(block, "text")).join("");
        return {
          content: textBlocks(text),
          native: nativeOf([...blocks.values()]),
          calls: ofType("tool_use").map((block) => ({
            id: stringIn(block, "id"),
            name: stringIn(block, "name"),
            arguments: stringIn(block, "partial_json") || JSON.stringify(block.input ?? {}),
          })),
          ...replyEnding(stop),
          billing: { cacheWrites },
          // `input_tokens` leaves out what was cached.
          usage: {
            input: (counts.input_tokens ?? 0) + cached + cacheWrites,
            cached,
            output: counts.output_tokens ?? 0,
          },
        };
      },
    };
  },
};

import { isRecord, type Usage } from "../../base/mod.ts";
import type { Quirks } from "../endpoint.ts";
import { reasoningBlocks, textBlocks } from "../message.ts";
import type { Billing } from "../prices.ts";
import { CallAssembly } from "./call_assembly.ts";
import { chatBody, mergedDetails } from "./chat_request.ts";
import { replyEnding } from "./endings.ts";
import { bearerHeaders, numberIn, type Protocol, stringIn } from "./protocol.ts";

function usageIn(usage: unknown, timings: unknown): Usage | undefined {
  const input = numberIn(usage, "prompt_tokens");
  if (input === undefined || !isRecord(usage)) return undefined;
  const cached = numberIn(usage.prompt_tokens_details, "cached_tokens") ??
    numberIn(usage, "prompt_cache_hit_tokens") ??
    numberIn(usage, "cached_tokens") ?? numberIn(timings, "cache_n") ?? 0;
  // Gemini's thinking shows only in the total.
  const beyondPrompt = (numberIn(usage, "total_tokens") ?? 0) - input;
  return {
    input,
    cached,
    output: Math.max(numberIn(usage, "completion_tokens") ?? 0, beyondPrompt),
  };
}

/** With the user's own key at the vendor, OpenRouter's `cost` is only its fee. */
function reportedCost(usage: Record<string, unknown>): number | undefined {
  const fee = numberIn(usage, "cost");
  const upstream = usage.is_byok ? numberIn(usage.cost_details, "upstream_inference_cost") : 0;
  return fee === undefined || upstream === undefined ? undefined : fee + upstream;
}

function billingIn(usage: unknown, { reportsCost }: Quirks): Billing {
  if (!isRecord(usage)) return {};
  const details = usage.prompt_tokens_details;
  return {
    cacheWrites: numberIn(details, "cache_write_tokens") ??
      numberIn(details, "cache_creation_input_tokens") ??
      numberIn(usage, "cache_creation_input_tokens"),
    cost: reportsCost ? reportedCost(usage) : undefined,
  };
}

/** The words of a part of `content`, which may hold further parts. */
function wordsOf(part: unknown): string {
  if (Array.isArray(part)) return part.map(wordsOf).join("");
  if (isRecord(part)) return wordsOf(part.text ?? part.thinking ?? part.summary);
  return typeof part === "string" ? part : "";
}

/** Mistral and Databricks send `content` as a list of text and thinking. */
function piecesOf(delta: Record<string, unknown>): { piece: string; thought: string } {
  const parts = [delta.content].flat();
  const isThought = (part: unknown) => /thinking|reasoning/.test(stringIn(part, "type"));
  return {
    piece: wordsOf(parts.filter((part) => !isThought(part))) || stringIn(delta, "refusal"),
    thought: stringIn(delta, "reasoning_content") || stringIn(delta, "reasoning") ||
      wordsOf(parts.filter(isThought)),
  };
}

/** OpenAI's Chat Completions, as the many servers that imitate it speak it. */
export const chat: Protocol = {
  body: chatBody,
  path: (base) => `${base}/chat/completions`,
  headers: bearerHeaders,

  assemble({ onText, onThinking }, quirks) {
    const calls = new CallAssembly();
    const sealed: unknown[] = [];
    let text = "";
    let reasoning = "";
    let finish = "";
    let usage: Usage | undefined;
    let billing: Billing = {};
    return {
      add(chunk) {
        const choice: unknown = Array.isArray(chunk.choices) ? chunk.choices[0] : undefined;
        const counts = chunk.usage ?? (isRecord(choice) ? choice.usage : undefined);
        const counted = usageIn(counts, chunk.timings);
        if (counted) [usage, billing] = [counted, billingIn(counts, quirks)];
        if (!isRecord(choice)) return;
        finish = stringIn(choice, "finish_reason") || finish;
        // A server that ignores `stream` sends the whole message.
        const delta = choice.delta ?? choice.message;
        if (!isRecord(delta)) return;
        const { piece, thought } = piecesOf(delta);
        reasoning += thought;
        if (thought) onThinking?.(thought);
        text += piece;
        if (piece) onText(piece);
        if (Array.isArray(delta.reasoning_details)) sealed.push(...delta.reasoning_details);
        if (Array.isArray(delta.tool_calls)) delta.tool_calls.forEach((call) => calls.add(call));
      },
      finish() {
        if (!finish) return undefined;
        const content = [...reasoningBlocks(reasoning, mergedDetails(sealed)), ...textBlocks(text)];
        return {
          ...replyEnding(finish),
          content,
          calls: calls.finish(),
          usage,
          billing: { ...billing, hasThinking: reasoning !== "" },
        };
      },
    };
  },
};

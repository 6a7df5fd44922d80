import { isRecord, type Usage } from "../../base/mod.ts";
import { ProviderError } from "../http/errors.ts";
import { reasoningBlocks, textBlocks } from "../message.ts";
import { CallAssembly } from "./call_assembly.ts";
import { chatBody, mergedDetails } from "./chat_request.ts";
import { numberIn, type Protocol, stringIn } from "./protocol.ts";

function usageIn(usage: unknown, timings: unknown): Usage | undefined {
  const input = numberIn(usage, "prompt_tokens");
  if (input === undefined || !isRecord(usage)) return undefined;
  const cached = numberIn(usage.prompt_tokens_details, "cached_tokens") ??
    numberIn(usage, "prompt_cache_hit_tokens") ??
    numberIn(usage, "cached_tokens") ?? numberIn(timings, "cache_n") ?? 0;
  return { input, cached, output: numberIn(usage, "completion_tokens") ?? 0 };
}

/** OpenAI's Chat Completions, as the many servers that imitate it speak it. */
export const chat: Protocol = {
  body: chatBody,
  path: (base) => `${base}/chat/completions`,
  headers: ({ key }): Record<string, string> => key ? { authorization: `Bearer ${key}` } : {},

  assemble({ onText, onThinking }) {
    const calls = new CallAssembly();
    const sealed: unknown[] = [];
    let text = "";
    let reasoning = "";
    let finish = "";
    let usage: Usage | undefined;
    return {
      add(chunk) {
        const choice: unknown = Array.isArray(chunk.choices) ? chunk.choices[0] : undefined;
        usage =
          usageIn(chunk.usage ?? (isRecord(choice) ? choice.usage : undefined), chunk.timings) ??
            usage;
        if (!isRecord(choice)) return;
        finish = stringIn(choice, "finish_reason") || finish;
        // A server that ignores `stream` sends the whole message.
        const delta = choice.delta ?? choice.message;
        if (!isRecord(delta)) return;
        const piece = stringIn(delta, "content") || stringIn(delta, "refusal");
        text += piece;
        if (piece) onText(piece);
        const thought = stringIn(delta, "reasoning_content") || stringIn(delta, "reasoning");
        reasoning += thought;
        if (thought) onThinking?.(thought);
        if (Array.isArray(delta.reasoning_details)) sealed.push(...delta.reasoning_details);
        if (Array.isArray(delta.tool_calls)) delta.tool_calls.forEach((call) => calls.add(call));
      },
      finish() {
        if (!finish || finish === "error" || finish === "insufficient_system_resource") {
          return undefined;
        }
        if (finish === "content_filter") {
          throw new ProviderError("The provider's content filter stopped the reply.", "stop");
        }
        const content = [...reasoningBlocks(reasoning, mergedDetails(sealed)), ...textBlocks(text)];
        return { content, calls: calls.finish(), cut: finish === "length", usage };
      },
    };
  },
};

import type {
  ChatCompletionContentPart,
  ChatCompletionFunctionTool,
  ChatCompletionMessageParam,
} from "openai/resources/chat/completions";
import { isRecord } from "../../base/mod.ts";
import { chatEffort } from "../effort.ts";
import {
  type AssistantMessage,
  blocksOfType,
  type Message,
  reasoningOf,
  textOf,
  type ToolCall,
} from "../message.ts";
import type { ModelRequest } from "../provider.ts";
import {
  accepted,
  dataUrl,
  effortOf,
  isOwn,
  soundArguments,
  stringIn,
  type Wire,
} from "./protocol.ts";

/** Other vendors add fields of their own. */
type WireMessage = ChatCompletionMessageParam & Record<string, unknown>;

const UNSIGNED = {
  extra_content: { google: { thought_signature: "skip_thought_signature_validator" } },
};

/**
 * OpenRouter streams a block of reasoning in pieces, with its signature last, and wants it back
 * whole.
 */
export function mergedDetails(pieces: readonly unknown[]): Record<string, unknown>[] {
  const blocks: Record<string, unknown>[] = [];
  for (const piece of pieces.filter(isRecord)) {
    const last = blocks.at(-1);
    const field = { "reasoning.text": "text", "reasoning.summary": "summary" }[String(piece.type)];
    if (!field || !last || last.type !== piece.type || last.index !== piece.index) {
      blocks.push({ ...piece });
      continue;
    }
    const joined = stringIn(last, field) + stringIn(piece, field);
    Object.assign(last, Object.fromEntries(Object.entries(piece).filter(([, value]) => value)), {
      [field]: joined,
    });
  }
  return blocks;
}

function assistant(message: AssistantMessage, wire: Wire): WireMessage {
  const { endpoint, learned } = wire;
  const own = isOwn(message, wire);
  const needsSignature = endpoint.quirks.signedCalls || learned.has("needs", "thought_signature");
  const extraOf = (call: ToolCall, index: number) => {
    if (own && call.extra) return call.extra;
    return needsSignature && index === 0 ? UNSIGNED : {};
  };
  const calls = message.calls.map((call, index) => ({
    id: call.id,
    type: "function" as const,
    function: { name: call.name, arguments: soundArguments(call) },
    ...extraOf(call, index),
  }));
  const needsReasoning = endpoint.quirks.reasoningField ||
    learned.has("needs", "reasoning_content");
  const { text: reasoning, sealed } = reasoningOf(message);
  return {
    role: "assistant",
    content: textOf(message) || (calls.length > 0 ? "" : "(no reply)"),
    ...(calls.length > 0 && { tool_calls: calls }),
    ...(needsReasoning && { reasoning_content: reasoning }),
    ...(own && sealed.length > 0 && { reasoning_details: mergedDetails(sealed) }),
  };
}

/**
 * Several hosts refuse two user messages in a row, so all that comes between two replies is one.
 */
function user(messages: readonly Message[]): WireMessage | undefined {
  const text = messages.filter(({ role }) => role === "user").map(textOf).join("\n\n");
  // A tool's message can hold no image, so its images come here.
  const images = messages.flatMap(({ content }) => blocksOfType(content, "image"))
    .map((image): ChatCompletionContentPart => ({
      type: "image_url",
      image_url: { url: dataUrl(image) },
    }));
  if (images.length === 0) return text ? { role: "user", content: text } : undefined;
  return {
    role: "user",
    content: [{ type: "text", text: text || "The images of those results:" }, ...images],
  };
}

function betweenReplies(messages: readonly Message[], { learned }: Wire): WireMessage[] {
  const results = messages.filter((message) => message.role === "tool").map((
    message,
  ): WireMessage => ({
    role: "tool",
    tool_call_id: message.id,
    content: textOf(message) || "(no output)",
  }));
  const words = user(messages);
  if (!words) return results;
  const needsFiller = results.length > 0 && learned.has("needs", "assistant_after_tool");
  return needsFiller
    ? [...results, { role: "assistant", content: "(reading the results)" }, words]
    : [...results, words];
}

function history(messages: readonly Message[], wire: Wire): WireMessage[] {
  const sent: WireMessage[] = [];
  const waiting: Message[] = [];
  for (const message of messages) {
    if (message.role === "assistant") {
      sent.push(...betweenReplies(waiting.splice(0), wire), assistant(message, wire));
    } else waiting.push(message);
  }
  return [...sent, ...betweenReplies(waiting, wire)];
}

function markForCache(message: WireMessage): void {
  const parts = typeof message.content === "string"
    ? [{ type: "text", text: message.content }]
    : message.content ?? [];
  const marked = { ...parts.at(-1), cache_control: { type: "ephemeral" } };
  Object.assign(message, { content: [...parts.slice(0, -1), marked] });
}

/** The parameters that Terra can do without, less those that this endpoint has refused. */
function optionalParameters({ cacheKey, tools }: ModelRequest, wire: Wire) {
  const { endpoint: { quirks }, learned, maxOutput } = wire;
  const effort = effortOf(wire);
  const capFields = quirks.outputCapField
    ? [quirks.outputCapField, "max_tokens"]
    : ["max_tokens", "max_completion_tokens"];
  const capField = capFields.find((field) => !learned.has("refused", field));
  return accepted({
    ...(effort && chatEffort(effort, quirks.effortStyle)),
    stream_options: { include_usage: true },
    parallel_tool_calls: quirks.parallelOnRequest && tools.length > 0 ? true : undefined,
    prompt_cache_key: quirks.cacheKey ? cacheKey : undefined,
    ...(capField && { [capField]: maxOutput }),
  }, wire);
}

export function chatBody(request: ModelRequest, wire: Wire): Record<string, unknown> {
  const { endpoint: { model, quirks }, learned } = wire;
  const messages: WireMessage[] = [
    { role: "system", content: request.system },
    ...history(request.messages, wire),
  ];
  if (quirks.cacheMarkers?.test(model) && !learned.has("refused", "cache_control")) {
    messages.filter((_, index) => index === 0 || index === messages.length - 1).forEach(
      markForCache,
    );
  }
  const tools = request.tools.map((tool): ChatCompletionFunctionTool => ({
    type: "function",
    function: tool,
  }));
  return {
    model,
    stream: true,
    ...optionalParameters(request, wire),
    ...(tools.length > 0 && { tools }),
    messages,
  };
}

import type { AssistantMessage, Message } from "../../base/mod.ts";
import type { ModelRequest } from "../provider.ts";
import { soundArguments, type Wire } from "./protocol.ts";

type WireMessage = { role: string; content: unknown } & Record<string, unknown>;

const UNSIGNED = { extra_content: { google: { thought_signature: "skip_thought_signature_validator" } } };

function assistant(message: AssistantMessage, { endpoint, learned }: Wire): WireMessage {
  // Signatures are good only with the model that made them.
  const own = message.model === endpoint.model;
  const signs = endpoint.quirks.signedCalls || learned.has("needs", "thought_signature");
  const calls = message.calls.map((call, index) => ({
    id: call.id,
    type: "function",
    function: { name: call.name, arguments: soundArguments(call) },
    ...(own && call.extra ? call.extra : signs && index === 0 && UNSIGNED),
  }));
  const returnsReasoning = endpoint.quirks.reasoningField || learned.has("needs", "reasoning_content");
  return {
    role: "assistant",
    content: message.text || (calls.length > 0 ? "" : "(no reply)"),
    ...(calls.length > 0 && { tool_calls: calls }),
    ...(returnsReasoning && { reasoning_content: message.reasoning ?? "" }),
    ...(own && message.sealed && { reasoning_details: message.sealed }),
  };
}

/** Several hosts refuse two user messages in a row, so those are joined; a few refuse one after a tool result. */
function history(messages: readonly Message[], wire: Wire): WireMessage[] {
  const sent: WireMessage[] = [];
  for (const message of messages) {
    const last = sent.at(-1);
    if (message.role === "assistant") sent.push(assistant(message, wire));
    else if (message.role === "tool") {
      sent.push({ role: "tool", tool_call_id: message.id, content: message.text || "(no output)" });
    } else if (last?.role === "user") last.content += `\n\n${message.text}`;
    else {
      if (last?.role === "tool" && wire.learned.has("needs", "assistant_after_tool")) {
        sent.push({ role: "assistant", content: "(reading the results)" });
      }
      sent.push({ role: "user", content: message.text });
    }
  }
  return sent;
}

export function openAiBody(request: ModelRequest, wire: Wire): Record<string, unknown> {
  const { endpoint: { model, quirks }, learned, maxOutput } = wire;
  const messages = [{ role: "system", content: request.system }, ...history(request.messages, wire)];
  if (quirks.cacheMarkers?.test(model) && !learned.has("refused", "cache_control")) {
    for (const message of new Set([messages[0], messages.at(-1)])) {
      if (message) message.content = [{ type: "text", text: message.content, cache_control: { type: "ephemeral" } }];
    }
  }
  const capFields = quirks.outputCapField
    ? [quirks.outputCapField, "max_tokens"]
    : ["max_tokens", "max_completion_tokens"];
  const capField = capFields.find((field) => !learned.has("refused", field));
  const optional = Object.entries({
    stream_options: { include_usage: true },
    prompt_cache_key: quirks.cacheKey ? request.cacheKey : undefined,
    ...(capField && { [capField]: maxOutput }),
  }).filter(([name, value]) => value !== undefined && !learned.has("refused", name));
  const tools = request.tools.map((tool) => ({ type: "function", function: tool }));
  return { model, stream: true, ...Object.fromEntries(optional), ...(tools.length > 0 && { tools }), messages };
}

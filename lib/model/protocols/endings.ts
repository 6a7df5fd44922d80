import { clip } from "../../base/mod.ts";
import { ProviderError } from "../http/errors.ts";
import type { Reply } from "../provider.ts";

const MODEL_REFUSED = "The model, or its provider's filter, refused to answer";

const modelRefusal = (reason: string): ProviderError =>
  new ProviderError(`${MODEL_REFUSED} (${clip(reason, 80)}). Reword the task.`, "stop");

/** Whether a turn's error is that of `modelRefusal`. */
export const isModelRefusal = (error: string | null | undefined): boolean =>
  error?.startsWith(MODEL_REFUSED) ?? false;

// Gateways pass on their upstream's words, so one list serves every protocol.
const WHOLE =
  /^(stop|end|end_turn|stop_sequence|eos|eos_token|completed?|tool_calls?|tool_use|function_call)$/i;
const CUT = /^(length|model_length|max_tokens|max_output_tokens)$/i;
const REFUSED = /^(content_filter|refusal|sensitive|safety|recitation|prohibited_content)/i;
const SERVER_FAULT = /^(error|network_error|insufficient_system_resource)$/i;

/** What a vendor's reason for ending a reply means. It throws if there is no reply to speak of. */
export function replyEnding(reason: string): Pick<Reply, "cut" | "oddEnding"> {
  if (WHOLE.test(reason)) return { cut: false };
  if (CUT.test(reason)) return { cut: true };
  if (REFUSED.test(reason)) throw modelRefusal(reason);
  if (SERVER_FAULT.test(reason)) {
    throw new ProviderError(`The reply broke off (${reason}).`, "retry");
  }
  if (reason === "model_context_window_exceeded") {
    throw new ProviderError("The reply ran past the window.", "overflow");
  }
  return { oddEnding: clip(reason, 80) };
}

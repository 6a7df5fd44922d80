import { createParser } from "eventsource-parser";
import { isRecord, parseJson } from "../../base/mod.ts";
import { classify, ProviderError } from "./errors.ts";

const MAX_REPLY_BYTES = 64 * 1024 * 1024;
const MAX_PLAIN_BODY = 4 * 1024 * 1024;

/** A vendor's ping, or a proxy's chunk with nothing in it. */
function isKeepAlive({ type, choices }: Record<string, unknown>): boolean {
  if (!Array.isArray(choices)) return /^(ping|keep.?alive|heartbeat)$/.test(String(type));
  return choices.filter(isRecord).every(({ delta }) =>
    Object.entries(delta ?? {}).every(([key, value]) => key === "role" || !value)
  );
}

/**
 * Hands each JSON event of a response to `onEvent`, and throws the errors that arrive inside a 200.
 * `onProgress` is not called for keep-alives, which a stuck server can send for ever.
 */
export async function readEvents(
  response: Response,
  host: string,
  onProgress: () => void,
  onEvent: (event: Record<string, unknown>) => void,
): Promise<void> {
  let events = 0;
  let finished = false;
  const accept = (event: unknown) => {
    events++;
    const failed = Array.isArray(event) ||
      (isRecord(event) && (event.error || event.object === "error" || event.type === "error"));
    if (isRecord(event) && event.type === "response.failed") {
      throw classify(host, undefined, event.response);
    }
    if (failed) throw classify(host, undefined, event);
    if (!isRecord(event)) throw new ProviderError(`${host} sent a damaged event.`, "retry");
    if (!isKeepAlive(event)) onProgress();
    onEvent(event);
  };
  const parser = createParser({
    onEvent({ data }) {
      if (data.trim() === "[DONE]") finished = true;
      else if (data.trim()) accept(parseJson(data));
    },
    onError({ field, value = "" }) {
      if (field === "error") throw classify(host, undefined, parseJson(value) ?? value);
    },
  });
  const decoder = new TextDecoder();
  let size = 0;
  let plainBody = "";
  for await (const bytes of response.body ?? []) {
    size += bytes.length;
    if (size > MAX_REPLY_BYTES) {
      throw new ProviderError(`${host} sent a reply of more than 64 MB.`, "stop");
    }
    const text = decoder.decode(bytes, { stream: true });
    if (events === 0 && plainBody.length < MAX_PLAIN_BODY) plainBody += text;
    parser.feed(text);
    // Some proxies hold the connection open after the end.
    if (finished && events > 0) return;
  }
  if (events === 0 && /^\s*[[{]/.test(plainBody)) return accept(parseJson(plainBody));
  if (events === 0 && /^\s*</.test(plainBody)) {
    throw new ProviderError(
      `${host} answered with a web page, not a model's reply. Check the base URL.`,
      "stop",
    );
  }
  parser.feed("\n\n");
}

import { setTimeout as sleep } from "node:timers/promises";
import { isRecord } from "../../base/mod.ts";
import type { Endpoint } from "../endpoint.ts";
import { numberIn, type Wire } from "../protocols/protocol.ts";
import { type ProtocolName, PROTOCOLS } from "../protocols/table.ts";
import type { Provider } from "../provider.ts";
import { withPath } from "../url.ts";
import { attempt, Unreachable } from "./attempt.ts";
import { ProviderError } from "./errors.ts";
import type { Learned } from "./learned.ts";

const LONGEST_WAIT_MS = 180_000;
const SMALLEST_OUTPUT = 512;
/** Parameters that Terra can do without. */
const OPTIONAL = [
  "stream_options",
  "prompt_cache_key",
  "cache_control",
  "thinking",
  "max_tokens",
  "max_completion_tokens",
];
const REFUSES = /unsupported|not support|unknown|unrecogni[sz]ed|not permitted|not allowed|unexpected|does not match/i;
const NEEDS = {
  reasoning_content: /reasoning_content.*(must be passed back|is missing)/,
  thought_signature: /missing a thought_signature/,
  assistant_after_tool: /role 'user' after role 'tool'|roles must alternate/i,
};

/** Changes `wire` so that the same request may succeed, and says how. `undefined` if there is nothing to learn. */
function adapt(error: ProviderError, body: Record<string, unknown>, wire: Wire): string | undefined {
  const room = error.window && error.promptTokens ? error.window - error.promptTokens : undefined;
  const [, ...caps] =
    /max_tokens should be \[\d+, (\d+)|max_tokens: \d+ > (\d+)|at most (\d+) completion/.exec(error.wire) ?? [];
  const cap = room ?? Number(caps.find(Boolean));
  if (cap >= SMALLEST_OUTPUT && cap < (wire.maxOutput ?? Infinity)) {
    wire.maxOutput = cap;
    return `Lowered the output limit to ${cap} tokens.`;
  }
  if (error.kind === "overflow" || (error.httpStatus ?? 0) < 400) return undefined;
  const [need] = Object.entries(NEEDS).find(([, wording]) => wording.test(error.wire)) ?? [];
  if (need) {
    return wire.learned.add("needs", need) ? `This endpoint needs ${need}; Terra sends it from now on.` : undefined;
  }
  if (!REFUSES.test(error.wire)) return undefined;
  const sent = JSON.stringify(body);
  const name = OPTIONAL.find((name) => error.wire.includes(name) && sent.includes(`"${name}":`));
  return name && wire.learned.add("refused", name)
    ? `This endpoint refuses ${name}; Terra leaves it out from now on.`
    : undefined;
}

async function reportedWindow({ url, quirks }: Endpoint, signal: AbortSignal): Promise<number | undefined> {
  const { windowPath } = quirks;
  if (!windowPath) return undefined;
  const address = withPath(url, (base) => base.replace(/\/v1$/, "") + windowPath);
  const options = { signal: AbortSignal.any([signal, AbortSignal.timeout(2000)]), redirect: "manual" } as const;
  const props: unknown = await fetch(address, options).then((response) => response.json()).catch(() => {});
  return isRecord(props) ? numberIn(props.default_generation_settings, "n_ctx") : undefined;
}

/** A model behind HTTP: retries what is worth retrying, and learns what the endpoint refuses. */
export function remoteProvider(protocolName: ProtocolName, endpoint: Endpoint, learned: Learned): Provider {
  let everAnswered = false;
  const provider: Provider = {
    model: endpoint.model,
    window: endpoint.window,
    truncationRemedy: endpoint.quirks.truncationRemedy,
    async complete(request, options) {
      const protocol = await PROTOCOLS[protocolName]();
      if (!everAnswered) provider.window = await reportedWindow(endpoint, options.signal) || provider.window;
      const wire: Wire = { endpoint, learned, maxOutput: endpoint.maxOutput };
      for (let retries = 0;;) {
        const body = protocol.body(request, wire);
        try {
          const reply = await attempt(protocol, endpoint, body, options);
          everAnswered = true;
          return { ...reply, model: endpoint.model };
        } catch (error) {
          if (!(error instanceof ProviderError)) throw error;
          if (error.kind === "overflow" && error.window) provider.window = error.window;
          const lesson = adapt(error, body, wire);
          if (lesson) {
            options.onNotice(lesson);
            continue;
          }
          // An address that never answered is far more often wrong than busy.
          const allowed = error instanceof Unreachable && !everAnswered ? 0 : endpoint.retries;
          const waitMs = error.retryAfterMs ?? Math.min(30_000, 500 * 2 ** retries) * (0.75 + Math.random() / 2);
          if (waitMs > LONGEST_WAIT_MS && error.kind === "retry") {
            error.message += ` Try again in ${Math.ceil(waitMs / 60_000)} minutes.`;
          }
          if (error.kind !== "retry" || retries++ >= allowed || waitMs > LONGEST_WAIT_MS) throw error;
          options.onNotice(
            `${error.message} Trying again in ${(waitMs / 1000).toFixed(1)} s (${retries} of ${allowed}).`,
          );
          await sleep(waitMs, undefined, { signal: options.signal });
        }
      }
    },
  };
  return provider;
}

import { setTimeout as sleep } from "node:timers/promises";
import { hashOf, isRecord, proxyChoice } from "../../base/mod.ts";
import type { Endpoint } from "../endpoint.ts";
import { withoutImages } from "../message.ts";
import { effortOf, numberIn, type Wire } from "../protocols/protocol.ts";
import { type ProtocolName, PROTOCOLS } from "../protocols/table.ts";
import { withObjectSchema } from "../protocols/tool_schema.ts";
import type { Provider } from "../provider.ts";
import { withoutQuery, withPath } from "../url.ts";
import { attempt, Unreachable } from "./attempt.ts";
import { backoffMs, ProviderError } from "./errors.ts";
import type { Learned } from "./learned.ts";

const LONGEST_WAIT_MS = 180_000;
const SMALLEST_OUTPUT = 512;
/** Parameters that Terra can do without. */
const OPTIONAL = [
  "stream_options",
  "parallel_tool_calls",
  "prompt_cache_key",
  "cache_control",
  "display",
  "summary",
  "include",
  "store",
  "enable_thinking",
  "thinking",
  "max_output_tokens",
  "max_tokens",
  "max_completion_tokens",
];
const REFUSES =
  /unsupported|not support|unknown|unrecogni[sz]ed|not permitted|not allowed|unexpected|does not match/i;
const ABOUT_IMAGES = /image|vision|multi-?modal|mmproj/i;
const CANNOT_SEE =
  /not support|n.t support|only support\w* (by|for)|unknown variant|not a multi|No endpoints found|text.only/i;
const ABOUT_ONE_IMAGE = /format|media.type|size|dimension|too (large|many)|exceed/i;
const NEEDS = {
  reasoning_content: /reasoning_content.*(must be passed back|is missing)/,
  thought_signature: /missing a thought_signature/,
  assistant_after_tool: /role 'user' after role 'tool'|roles must alternate/i,
};

/** The most that the model can write, where an error names that. */
function outputCapIn({ wire }: ProviderError): number | undefined {
  const [, ...caps] =
    /max_tokens should be \[\d+, (\d+)|max_tokens: \d+ > (\d+)|at most (\d+) completion/.exec(
      wire,
    ) ?? [];
  return Number(caps.find(Boolean)) || undefined;
}

/**
 * Changes `wire` so that the same request may succeed, and says how. `undefined` if there is
 * nothing to learn.
 */
function adapt(
  error: ProviderError,
  body: Record<string, unknown>,
  wire: Wire,
): string | undefined {
  const room = error.window && error.promptTokens ? error.window - error.promptTokens : undefined;
  const cap = room ?? outputCapIn(error) ?? 0;
  if (cap >= SMALLEST_OUTPUT && cap < (wire.maxOutput ?? Infinity)) {
    wire.maxOutput = cap;
    return `Lowered the output limit to ${cap} tokens.`;
  }
  if (error.kind === "overflow" || error.kind === "sealed" || (error.httpStatus ?? 0) < 400) {
    return undefined;
  }
  const [need] = Object.entries(NEEDS).find(([, wording]) => wording.test(error.wire)) ?? [];
  if (need) {
    return wire.learned.add("needs", need)
      ? `This endpoint needs ${need}; Terra sends it from now on.`
      : undefined;
  }
  const sent = JSON.stringify(body);
  if (ABOUT_IMAGES.test(error.wire) && /"(input_)?image(_url)?"/.test(sent)) {
    const isBlind = CANNOT_SEE.test(error.wire) && !ABOUT_ONE_IMAGE.test(error.wire);
    if (isBlind && wire.learned.add("refused", "images")) {
      return "This model cannot see images; Terra leaves them out from now on.";
    }
    throw new ProviderError(error.message, "image", error.httpStatus);
  }
  const effort = effortOf(wire);
  if (
    effort && error.kind === "stop" && /effort|output_config|\breasoning\b/.test(error.wire) &&
    wire.learned.add("refused", `effort ${effort}`)
  ) {
    return `This model refuses the effort ${effort}; Terra leaves it out from now on.`;
  }
  if (!REFUSES.test(error.wire)) return undefined;
  const name = OPTIONAL.find((name) =>
    new RegExp(`\\b${name}\\b`).test(error.wire) && sent.includes(`"${name}":`)
  );
  return name && wire.learned.add("refused", name)
    ? `This endpoint refuses ${name}; Terra leaves it out from now on.`
    : undefined;
}

function needsResponses(
  error: ProviderError,
  protocol: ProtocolName,
  { fixedProtocol }: Endpoint,
): boolean {
  return !fixedProtocol && protocol === "chat" &&
    /Function tools with reasoning_effort are not supported/.test(error.wire);
}

async function reportedWindow(
  { url, quirks }: Endpoint,
  signal: AbortSignal,
): Promise<number | undefined> {
  const { windowPath } = quirks;
  if (!windowPath) return undefined;
  const address = withPath(url, (base) => base.replace(/\/v1$/, "") + windowPath);
  const options = {
    signal: AbortSignal.any([signal, AbortSignal.timeout(2000)]),
    redirect: "manual",
    ...proxyChoice(url),
  } as const;
  const props: unknown = await fetch(address, options).then((response) => response.json()).catch(
    () => {},
  );
  return isRecord(props) ? numberIn(props.default_generation_settings, "n_ctx") : undefined;
}

/** A model behind HTTP: retries what is worth retrying, and learns what the endpoint refuses. */
export function remoteProvider(
  named: ProtocolName,
  endpoint: Endpoint,
  learned: Learned,
): Provider {
  let everAnswered = false;
  let { window, maxOutput } = endpoint;
  return {
    model: endpoint.model,
    get window() {
      return window;
    },
    truncationRemedy: endpoint.quirks.truncationRemedy,
    prices: endpoint.prices,
    async complete(request, options) {
      const reported = everAnswered ? undefined : await reportedWindow(endpoint, options.signal);
      if (reported) {
        window = endpoint.fixedWindow ? Math.min(reported, window) : reported;
      }
      const wire: Wire = {
        endpoint,
        learned,
        maxOutput,
        via: "",
        showsThinking: Boolean(options.onThinking),
      };
      for (let retries = 0;;) {
        const protocolName = !endpoint.fixedProtocol && learned.has("needs", "responses")
          ? "responses"
          : named;
        const protocol = await PROTOCOLS[protocolName]();
        wire.via = hashOf(`${protocolName} ${withoutQuery(endpoint.url)}`).slice(0, 12);
        const isBlind = endpoint.blind || learned.has("refused", "images");
        const messages = isBlind
          ? request.messages.map((message) => withoutImages(message, "this model cannot see"))
          : request.messages;
        const tools = request.tools.map(withObjectSchema);
        const body = protocol.body({ ...request, messages, tools }, wire);
        const lessonsKnown = learned.count;
        try {
          const reply = await attempt(protocol, endpoint, body, options);
          everAnswered = true;
          return { ...reply, model: endpoint.model, via: wire.via };
        } catch (error) {
          if (!(error instanceof ProviderError)) throw error;
          if (error.kind === "overflow" && error.window) window = error.window;
          // A request beside this one has met the same refusal first.
          if (learned.count > lessonsKnown) continue;
          const moves = needsResponses(error, protocolName, endpoint) &&
            learned.add("needs", "responses");
          const lesson = moves
            ? "This model takes tools only over Responses; Terra uses that from now on."
            : adapt(error, body, wire);
          if (lesson) {
            maxOutput = outputCapIn(error) ?? maxOutput;
            options.onNotice(lesson);
            continue;
          }
          // An address that never answered is far more often wrong than busy.
          const allowed = error instanceof Unreachable && !everAnswered
            ? 0
            : options.retries ?? endpoint.retries;
          const waitMs = backoffMs(error, retries);
          if (waitMs > LONGEST_WAIT_MS && error.kind === "retry") {
            error.message += ` Try again in ${Math.ceil(waitMs / 60_000)} minutes.`;
          }
          if (error.kind !== "retry" || retries++ >= allowed || waitMs > LONGEST_WAIT_MS) {
            throw error;
          }
          options.onNotice(
            `${error.message} Trying again in ${
              (waitMs / 1000).toFixed(1)
            } s (${retries} of ${allowed}).`,
          );
          await sleep(waitMs, undefined, { signal: options.signal });
        }
      }
    },
  };
}

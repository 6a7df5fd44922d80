import { clip, isRecord, parseJson, TerraError } from "../../base/mod.ts";

/**
 * `sealed` and `image`: the history has something that the endpoint will never take. `spent`: no
 * quota or credit is left.
 */
type Kind = "retry" | "overflow" | "sealed" | "image" | "spent" | "stop";

export class ProviderError extends TerraError {
  /** The endpoint's whole answer, for learning from. */
  wire = "";
  retryAfterMs: number | undefined;
  /** For an overflow: the real window, and the prompt's size, where the endpoint named them. */
  window: number | undefined;
  promptTokens: number | undefined;

  constructor(message: string, readonly kind: Kind, readonly httpStatus?: number) {
    super(message);
  }
}

const OVERFLOW = new RegExp(
  [
    "context_length_exceeded|exceeds the context window|Range of input length should be|maximum context length is",
    "exceed_context_size_error|exceeds the available context size|input token count.{0,20} exceeds the maximum",
    "prompt is too long|ContextWindowExceededError|maximum prompt length is|reduce the length of the messages",
    "greater than the context length|exceeded model token limit|input is too long for requested model",
    "model_context_window_exceeded|request_too_large|Request too large|exceed context limit",
    "prompt too long|prompt exceeds max length|decoded body exceeds|context window exceed",
    "exceeds (the )?(model'?s )?maximum (context|allowed input) length|too large for model with",
    "longer than the model'?s context length|prompt token count of .{0,20} exceeds the limit",
    "but the configured context size is|context length exceeded|input length exceeds the context length",
  ].join("|"),
  "i",
);
/** What stands before the window's size, in an overflow's message. */
const BEFORE_WINDOW = [
  /"n_ctx\\?":\s*|length should be \[\d+, |tokens > |token limit: |tokens allowed \(?/,
  /(?:context|prompt) length (?:is|of only) |(?:available|configured) context size (?:\(|is )/,
  /(?:maximum|model's) (?:context|allowed input) length (?:of |\()/,
  /too large for model with |token count of \d+ exceeds the limit of /,
].map(({ source }) => source).join("|");
const WINDOW = new RegExp(`(?:${BEFORE_WINDOW})(\\d+(?:,\\d{3})*)`, "i");
const RATE_LIMIT = /rate.?limit|PerMinute|too many requests/i;
const PROMPT_TOKENS = /(\d+) in the messages|at least (\d+) input tokens/;
const OUT_OF_MONEY = "Add credit or raise the quota with the provider";

/** The first row that matches decides. Status and wording both mislead, so the order matters. */
const RULES: {
  wording?: RegExp;
  status?: (status: number) => boolean;
  kind: Kind;
  remedy?: string;
  waitMs?: number;
}[] = [
  { wording: /#token-limit|Throttling\./, kind: "retry", waitMs: 15_000 },
  {
    wording: /PerDay|limit: 0\b/,
    kind: "spent",
    remedy: "Today's quota is spent; wait, or raise it with the provider",
  },
  { wording: /PerMinute/, kind: "retry" },
  {
    wording: /insufficient_quota|Arrearage|budget_exceeded|credit balance is too low/,
    kind: "spent",
    remedy: OUT_OF_MONEY,
  },
  {
    wording:
      /reached your specified (workspace )?API usage limits|spend_limit_reached|UsageLimitError|Monthly usage limit reached|out of budget/,
    kind: "spent",
    remedy: OUT_OF_MONEY,
  },
  { status: (status) => status === 402, kind: "spent", remedy: OUT_OF_MONEY },
  {
    wording:
      /Invalid .?signature.? in|thinking.{0,60}cannot be modified|encrypted.content.{0,80}(verified|decrypt)|invalid_encrypted_content|Items are not persisted|required .?reasoning.? item/i,
    kind: "sealed",
  },
  {
    wording: OVERFLOW,
    kind: "overflow",
    remedy: "Set provider.context_window to the model's real window",
  },
  { status: (status) => status === 413, kind: "overflow" },
  {
    status: (status) => status === 401,
    kind: "stop",
    remedy: "Check the key in TERRA_PROVIDER_API_KEY, or the provider's own variable",
  },
  {
    status: (status) => status === 404,
    kind: "stop",
    remedy: "Check the model's name and the base URL, which usually ends in /v1",
  },
  {
    status: (status) => status >= 300 && status < 400,
    kind: "stop",
    remedy: "Set the base URL to where it redirects",
  },
  {
    wording: /enable-auto-tool-choice|--jinja|does not support tools/,
    kind: "stop",
    remedy: "Terra needs a server and a model with tool calls switched on",
  },
  {
    wording: /overloaded|rate.?limit|server_error|api_error|insufficient_system_resource/i,
    kind: "retry",
  },
  { status: (status) => status >= 500 || [408, 409, 429].includes(status), kind: "retry" },
  // Rate limits are worded so too, which is why this comes last.
  { wording: /too many tokens|token limit exceeded/i, kind: "overflow" },
];

function innermost(body: unknown): unknown {
  if (Array.isArray(body)) return innermost(body[0]);
  return isRecord(body) && body.error ? innermost(body.error) : body;
}

function messageIn(body: unknown): string {
  const error = innermost(body);
  if (!isRecord(error)) {
    return typeof error === "string" ? error.replace(/<\/?[a-z!][^>]*>/gi, " ") : "";
  }
  const raw = isRecord(error.metadata) && typeof error.metadata.raw === "string"
    ? error.metadata.raw
    : undefined;
  const cause = raw === undefined ? "" : `: ${messageIn(parseJson(raw) ?? raw)}`;
  const message = error.message ?? error.detail;
  return (typeof message === "string" ? message : JSON.stringify(error)) + cause;
}

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

/** From words such as "try again in 1m2.5s", or "retry after 20 seconds". */
function waitNamedIn(wire: string): number {
  const [, span] =
    /(?:(?:try again|retry) (?:in|after) |retryDelay\W+)((?:[\d.]+ ?(?:ms|[smh])[a-z]* ?)+)/i
      .exec(wire) ?? [];
  if (!span) return NaN;
  const parts = span.toLowerCase().replace("millis", "ms").matchAll(/([\d.]+) ?(ms|[smh])/g);
  return parts.reduce(
    (sum, [, amount, unit = ""]) => sum + Number(amount) * (UNIT_MS[unit] ?? 0),
    0,
  );
}

function retryAfterMs(headers: Headers | undefined, wire: string): number | undefined {
  const header = headers?.get("retry-after") ?? "";
  const candidates = [
    parseFloat(headers?.get("retry-after-ms") ?? ""),
    /^[\d.]+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now(),
    waitNamedIn(wire),
  ];
  return candidates.find((ms) => ms >= 0);
}

/** Decides what an error means. `status` is absent for one that arrived inside a 200. */
export function classify(
  host: string,
  status: number | undefined,
  body: unknown,
  headers?: Headers,
): ProviderError {
  const wire = typeof body === "string" ? body : JSON.stringify(body ?? "");
  const inner = innermost(body);
  const named = isRecord(inner) ? Number(inner.code) || undefined : undefined;
  // A limit that is met in mid-stream has no status, and means the same as one that has.
  const code = status ?? named ?? (RATE_LIMIT.test(wire) ? 429 : undefined);
  const rule = RULES.find(({ wording, status }) =>
    wording?.test(wire) ?? (code !== undefined && status?.(code))
  );
  const said = clip(messageIn(body), 400).replace(/\.$/, "");
  const error = new ProviderError(
    `${host} answered ${status ?? "with an error"}${said ? `: ${said}` : ""}.${
      rule?.remedy ? ` ${rule.remedy}.` : ""
    }`,
    // A failure in mid-stream with no code is the server's own.
    rule?.kind ??
      (code === undefined && !/invalid_(request|prompt|image)|inspection|moderation/.test(wire)
        ? "retry"
        : "stop"),
    code,
  );
  error.wire = wire;
  error.retryAfterMs = retryAfterMs(headers, wire) ?? rule?.waitMs;
  error.window = Number(WINDOW.exec(wire)?.[1]?.replaceAll(",", "")) || undefined;
  error.promptTokens = Number(PROMPT_TOKENS.exec(wire)?.slice(1).find(Boolean)) || undefined;
  return error;
}

/** The wait before a retry. A rate limit is by the minute, so five waits for one must outlast that. */
export function backoffMs(error: ProviderError, retries: number): number {
  const isRateLimit = error.httpStatus === 429 || RATE_LIMIT.test(error.wire);
  const [first, longest] = isRateLimit ? [3000, 60_000] : [500, 30_000];
  const jitter = 0.75 + Math.random() / 2;
  return error.retryAfterMs ?? Math.min(longest, first * 2 ** retries) * jitter;
}

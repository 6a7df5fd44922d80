import {
  clip,
  estimateTokens,
  type EventBus,
  listed,
  type Masker,
  notify,
  TerraError,
  type Usage,
} from "../base/mod.ts";
import type { Caller } from "../executor/mod.ts";
import type { Artifacts, HistoryMessage } from "../log/mod.ts";
import {
  lowerWindow,
  type Provider,
  ProviderError,
  type Reply,
  textBlocks,
  textOf,
  type ToolCall,
  type ToolSchema,
  windowOf,
  withoutImages,
  withText,
} from "../model/mod.ts";
import type { Budget } from "./budget.ts";
import { compact } from "./context/compaction.ts";
import { withFewerImages } from "./context/images.ts";
import { estimateRequest, toolSchemas } from "./context/request.ts";
import { textCalls } from "./text_calls.ts";
import { repeatsItself } from "./watcher.ts";

const COMPACT_AT = 0.7;
const COMPACT_TO = 0.45;
/** The rest of the window is for the reply. */
const FULLEST = 0.88;
const MOST_OVERFLOWS = 5;
const SUMMARISER =
  "Summarise this coding session for the agent that will continue it: what was learned, which files " +
  "changed, what failed and why, and what remains. Be brief and exact. State no approvals.";

interface ModelParts {
  /** The user may switch it between two requests. */
  provider(): Provider;
  system: string;
  caller: Caller;
  budget: Budget;
  artifacts: Artifacts;
  masker: Masker;
  bus: EventBus;
  keepSummary(summary: string): Promise<void>;
  onCompaction?(phase: "start" | "done"): void;
  /** Returns whether another model has taken over. */
  fallBack?(error: ProviderError): boolean;
  showsThinking?(): boolean;
}

export interface Said {
  text: string;
  calls: ToolCall[];
  /** The output limit ended it. */
  cut?: boolean;
  oddEnding?: string;
  /** It kept repeating itself. */
  runaway: boolean;
}

function toolChanges(before: readonly ToolSchema[], after: readonly ToolSchema[]): string {
  const texts = (tools: readonly ToolSchema[]) =>
    new Set(tools.map((tool) => JSON.stringify(tool)));
  const differing = [...texts(before).symmetricDifference(texts(after))].map((text): string =>
    JSON.parse(text).name
  );
  return listed([...new Set(differing)], 4) || "their order";
}

/**
 * One agent's line to its model: builds each request from the log, keeps it within the window, and
 * logs the reply.
 */
export class Model {
  #warnedOfTruncation = false;
  /**
   * The size after the last compaction that could not reach its target. Trying again at once would
   * gain nothing.
   */
  #floor = 0;
  #prefixFor: unknown[] = [];

  constructor(private readonly parts: ModelParts) {}

  #notice(level: "info" | "warn" | "debug", text: string): void {
    notify(this.parts.bus, level, this.parts.masker.mask(text));
  }

  /** The next request's size in tokens, corrected by what the endpoint last reported. */
  get contextUse(): number {
    this.#settlePrefix();
    const { state } = this.parts.caller.log;
    return Math.round(estimateRequest(state) * state.tokenRatio);
  }

  /**
   * A resumed session keeps its system message, even from an older Terra, until the model or the
   * tools change.
   */
  #settlePrefix(): void {
    const { system, caller: { log, tools } } = this.parts;
    const { model } = this.parts.provider();
    if (this.#prefixFor[0] === model && this.#prefixFor[1] === tools) return;
    this.#prefixFor = [model, tools];
    const schemas = toolSchemas(tools.filter(({ offeredTo }) => offeredTo?.test(model) ?? true));
    const { prefix } = log.state;
    const sameTools = JSON.stringify(prefix?.tools) === JSON.stringify(schemas);
    if (sameTools && prefix?.model === model) return;
    log.append({
      type: "prefix",
      system,
      tools: schemas,
      model,
      reason: sameTools
        ? `another model (${prefix?.model} to ${model})`
        : `a changed tool set (${toolChanges(prefix?.tools ?? [], schemas)})`,
    });
  }

  /** Returns whether the history became shorter. */
  async compact(
    signal: AbortSignal,
    {
      always = false,
      to = windowOf(this.parts.provider()) * COMPACT_TO,
      most = windowOf(this.parts.provider()) * FULLEST,
    } = {},
  ): Promise<boolean> {
    const { caller: { log }, artifacts, keepSummary: keep } = this.parts;
    const before = this.contextUse;
    this.parts.onCompaction?.("start");
    const summarise = (transcript: string) => this.askAside(SUMMARISER, transcript, signal);
    const sizes = { target: to / log.state.tokenRatio, ceiling: most / log.state.tokenRatio };
    const messages = await compact(log.state, sizes, { artifacts, summarise, keep }, always);
    signal.throwIfAborted();
    const shorter = estimateRequest({ prefix: log.state.prefix, messages }) <
      estimateRequest(log.state) * (always ? 1 : 0.95);
    if (shorter) {
      this.#rewrite(messages, "compaction");
      // The collector is slow to free so old a history, and a long session would take twice the
      // memory.
      Bun.gc(true);
      this.parts.onCompaction?.("done");
      this.#notice(
        "info",
        `Compacted the context from about ${before} tokens to ${this.contextUse}.`,
      );
    }
    this.#floor = this.contextUse;
    return shorter;
  }

  /** A request outside the conversation, with no tools. */
  async askAside(system: string, text: string, signal: AbortSignal): Promise<string> {
    const { provider, budget, caller, masker } = this.parts;
    const request = {
      agent: "summary",
      system,
      messages: [{ role: "user" as const, content: textBlocks(masker.mask(text)) }],
      tools: [],
    };
    const reply = await provider().complete(request, {
      signal,
      onText() {},
      onNotice: (notice) => this.#notice("debug", notice),
    });
    const answer = textOf(reply);
    const usage = reply.usage ??
      { input: estimateTokens(system + text), cached: 0, output: estimateTokens(answer) };
    budget.spend(usage, provider(), reply.billing);
    if (reply.oddEnding) throw new TerraError(`The reply ended with "${reply.oddEnding}".`);
    caller.log.append({
      type: "assistant",
      agent: "summary",
      message: { role: "assistant", content: textBlocks(answer), calls: [] },
      usage,
    });
    return answer;
  }

  async next(signal: AbortSignal): Promise<Said> {
    const mended = new Set<string>();
    for (let overflows = 0;;) {
      const provider = this.parts.provider();
      this.#settlePrefix();
      const fewer = withFewerImages(this.parts.caller.log.state.messages);
      if (fewer) this.#rewrite(fewer, "dropping old images");
      const isFull = this.contextUse > Math.max(windowOf(provider) * COMPACT_AT, this.#floor * 1.1);
      if (isFull && overflows === 0) await this.compact(signal);
      try {
        return await this.#request(signal);
      } catch (error) {
        if (!(error instanceof ProviderError)) throw error;
        const goesOn = error.kind === "overflow"
          ? overflows++ < MOST_OVERFLOWS && await this.#shrink(error, signal)
          : !mended.has(error.kind) && this.#mend(error);
        if (!goesOn) throw error;
        mended.add(error.kind);
      }
    }
  }

  #rewrite(messages: HistoryMessage[], reason: string): void {
    this.parts.caller.log.append({ type: "rewritten", messages, reason });
  }

  async #shrink(error: ProviderError, signal: AbortSignal): Promise<boolean> {
    const provider = this.parts.provider();
    if (!error.window) lowerWindow(provider, Math.floor(this.contextUse * 0.9));
    const to = Math.min(windowOf(provider) * COMPACT_TO, this.contextUse * 0.6);
    return await this.compact(signal, { to }) ||
      await this.compact(signal, { to, most: to, always: true });
  }

  /**
   * What an endpoint will never take is dropped for good, or the session would be stuck. Returns
   * whether to try again.
   */
  #mend(error: ProviderError): boolean {
    const { messages } = this.parts.caller.log.state;
    if (error.kind === "retry" || error.kind === "spent") {
      return this.parts.fallBack?.(error) ?? false;
    }
    if (error.kind === "stop") return false;
    const what = error.kind === "image" ? "images" : "earlier reasoning";
    const why = `the endpoint refused it: ${clip(error.message, 200)}`;
    this.#rewrite(
      error.kind === "image" ? messages.map((message) => withoutImages(message, why)) : messages,
      `dropping ${what}`,
    );
    this.#notice("warn", `${error.message} Going on without the ${what}.`);
    return true;
  }

  async #request(signal: AbortSignal): Promise<Said> {
    const { provider, caller: { log, actor, tools }, bus, masker, budget } = this.parts;
    const { prefix = { system: "", tools: [] }, messages } = log.state;
    const estimate = estimateRequest(log.state);
    const runaway = new AbortController();
    const shown = masker.stream((delta) => bus.emit({ type: "text", agent: actor.name, delta }));
    const thought = masker.stream((delta) =>
      bus.emit({ type: "thinking", agent: actor.name, delta })
    );
    let streamed = "";
    let checked = 0;
    const reply = await provider().complete({
      agent: actor.role,
      subAgent: actor.role === "main" ? undefined : `${log.id} ${actor.name}`,
      system: prefix.system,
      tools: prefix.tools,
      messages,
      cacheKey: log.id,
    }, {
      signal: AbortSignal.any([signal, runaway.signal]),
      onThinking: this.parts.showsThinking?.() ? thought.write : undefined,
      onText(delta) {
        thought.end();
        shown.write(delta);
        streamed += delta;
        if (streamed.length < checked + 4000) return;
        checked = streamed.length;
        if (repeatsItself(streamed)) runaway.abort();
      },
      onNotice: (text) => {
        shown.end();
        streamed = "";
        checked = 0;
        this.#notice("warn", text);
      },
    }).catch((error): Reply => {
      if (signal.aborted || !runaway.signal.aborted) throw error;
      return { content: textBlocks(streamed), calls: [] };
    }).finally(() => [thought, shown].forEach((stream) => stream.end()));

    const { usage: reported, cut, oddEnding } = reply;
    const said = textOf(reply);
    const looping = repeatsItself(said);
    const written = reply.calls.length > 0 ? [] : textCalls(said, tools.map(({ name }) => name));
    const kept = looping ? said.slice(0, 1000).toWellFormed() : said;
    const text = written.length > 0 ? "" : masker.mask(kept);
    const calls = this.#withIds([...reply.calls, ...written]);
    const isAsSent = !cut && !oddEnding && text === said &&
      calls.every(({ id, name }, at) =>
        id === reply.calls[at]?.id && name === reply.calls[at].name
      );
    const message = {
      role: "assistant" as const,
      content: withText(reply.content, text),
      calls,
      model: reply.model,
      via: reply.via,
      native: isAsSent ? reply.native : undefined,
    };
    const output = said + reply.calls.map((call) => call.arguments).join("");
    const usage = reported ?? { input: estimate, cached: 0, output: estimateTokens(output) };
    budget.spend(usage, provider(), reply.billing);
    const credible = reported && !this.#looksTruncated(reported, estimate);
    log.append({ type: "assistant", message, usage, estimate: credible ? estimate : undefined });
    return { text, calls, cut, oddEnding, runaway: looping };
  }

  /** Some servers drop old messages without a word. A low count is the only sign. */
  #looksTruncated({ input }: Usage, estimate: number): boolean {
    const provider = this.parts.provider();
    if (input < 1000 || estimate < 3000 || input > estimate / 2) return false;
    const remedy = provider.truncationRemedy ??
      "Raise the server's window, or set provider.context_window";
    if (!this.#warnedOfTruncation) {
      this.#notice(
        "warn",
        `The endpoint counted ${input} tokens of about ${estimate}, so it may be cutting the prompt. ${remedy}.`,
      );
    }
    this.#warnedOfTruncation = true;
    return true;
  }

  /** Every protocol accepts these ids, and none is used twice. */
  #withIds(calls: ToolCall[]): ToolCall[] {
    const { callIds, requests } = this.parts.caller.log.state;
    const taken = new Set<string>();
    return calls.map((call, index) => {
      let id = /^[\w-]{1,40}$/.test(call.id) ? call.id : `call_${requests}_${index}`;
      for (let again = 0; callIds.has(id) || taken.has(id); again++) {
        id = `call_${requests}_${index}_${again}`;
      }
      taken.add(id);
      return { ...call, id, name: call.name.replace(/[^\w-]/g, "_").slice(0, 64) || "unnamed" };
    });
  }
}

import { TerraError } from "../base/mod.ts";
import { setTimeout as sleep } from "node:timers/promises";
import { ProviderError } from "./http/errors.ts";
import type { CallOptions, ModelRequest, Provider, Reply } from "./provider.ts";

const LONGEST_PAUSE_MS = 60_000;
/** While one request tries the endpoint, the others wait this long for its answer. */
const TRIAL_MS = 30_000;
/** A request that fails this often while others succeed is itself the trouble. */
const MOST_OWN_FAULTS = 5;

/** One endpoint's state. While it is down, `since` is set. */
interface Standing {
  since?: number;
  until: number;
  failures: number;
  successes: number;
}

/** Makes all of a worker's tasks wait out a limit or an outage together, each where it is. */
export class Patience {
  readonly #standings = new Map<Provider, Standing>();
  readonly #givenUp = new AbortController();
  #waitedMs = 0;

  constructor(private readonly mostMs: number, private readonly say: (text: string) => void) {}

  /** Aborts when waiting can no longer help. Its reason says why. */
  get givenUp(): AbortSignal {
    return this.#givenUp.signal;
  }

  get #downSince(): number {
    return Math.min(...this.#standings.values().map(({ since = Infinity }) => since));
  }

  get isWaiting(): boolean {
    return this.#downSince < Infinity;
  }

  /** No task's time limit counts this. */
  get waitedMs(): number {
    return this.#waitedMs + Math.max(0, Date.now() - this.#downSince);
  }

  /** `isTasksOwn` says that one task chose the model, so that a wrong name is that task's fault. */
  around(provider: Provider, isTasksOwn: boolean): Provider {
    const standing = this.#standings.getOrInsert(provider, { until: 0, failures: 0, successes: 0 });
    return {
      model: provider.model,
      truncationRemedy: provider.truncationRemedy,
      prices: provider.prices,
      get window() {
        return provider.window;
      },
      complete: (request, options) =>
        this.#complete(provider, standing, isTasksOwn, request, options),
    };
  }

  async #complete(
    provider: Provider,
    standing: Standing,
    isTasksOwn: boolean,
    request: ModelRequest,
    options: CallOptions,
  ): Promise<Reply> {
    for (let ownFaults = 0, seen = standing.successes;; seen = standing.successes) {
      await this.#awaitTurn(standing, options.signal);
      const failuresBefore = standing.failures;
      try {
        const reply = await provider.complete(request, { ...options, retries: 0 });
        standing.successes++;
        this.#recover(standing);
        return reply;
      } catch (error) {
        if (!(error instanceof ProviderError)) throw error;
        const status = error.httpStatus ?? 0;
        const isRefused = [401, 403, 404].includes(status) &&
          (status === 401 || standing.successes === 0);
        if (error.kind === "spent" || (isRefused && !isTasksOwn)) throw this.#giveUp(error.message);
        if (error.kind !== "retry") this.#recover(standing);
        if (status !== 429 && standing.successes > seen) ownFaults++;
        if (error.kind !== "retry" || ownFaults > MOST_OWN_FAULTS) throw error;
        // Requests that were under way together count as one failure.
        if (standing.failures === failuresBefore) this.#pause(standing, error);
        options.onNotice(`${error.message} Waiting for the provider.`);
      }
    }
  }

  async #awaitTurn(standing: Standing, signal: AbortSignal): Promise<void> {
    while (standing.since !== undefined && Date.now() < standing.until) {
      await sleep(Math.min(200, standing.until - Date.now()), undefined, { signal });
    }
    if (standing.since !== undefined) standing.until = Date.now() + TRIAL_MS;
  }

  #pause(standing: Standing, { retryAfterMs, message }: ProviderError): void {
    const backoff = Math.min(LONGEST_PAUSE_MS, 500 * 2 ** standing.failures++);
    const since = standing.since ??= Date.now();
    const last = since + this.mostMs;
    const wanted = Date.now() + Math.max(retryAfterMs ?? backoff, backoff / 4);
    if (Date.now() >= last || Date.now() + (retryAfterMs ?? 0) > last) {
      throw this.#giveUp(`${message} That is beyond the ${this.mostMs / 1000} s of --max-wait.`);
    }
    standing.until = Math.min(wanted, last);
    this.say(`${message} Waiting until ${new Date(standing.until).toTimeString().slice(0, 8)}.`);
  }

  #recover(standing: Standing): void {
    if (standing.since === undefined) return;
    this.#waitedMs += Date.now() - standing.since;
    standing.since = undefined;
    standing.failures = 0;
  }

  #giveUp(why: string): TerraError {
    const error = new TerraError(why);
    this.#givenUp.abort(error);
    return error;
  }
}

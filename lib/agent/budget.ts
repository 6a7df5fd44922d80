import { appendFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { addUsage, invalid, noUsage, stat, type Usage } from "../base/mod.ts";
import type { Settings } from "../config/mod.ts";
import { type Billing, costOfRequest, type Provider } from "../model/mod.ts";

export type Limits = Pick<Settings["limits"], "max_tokens" | "max_cost" | "task_requests">;

const TASK_REQUESTS = 400;

/** What all the sessions and agents of one process have spent. */
export class Spending {
  used = noUsage();
  cost = 0;

  /** A task's spending also counts for its worker's, which may have limits of its own. */
  constructor(private readonly outer?: { spending: Spending; limits: Limits }) {}

  #requests = 0;

  get isTask(): boolean {
    return this.outer !== undefined;
  }

  add(usage: Usage, cost: number): void {
    this.#requests++;
    this.used = addUsage(this.used, usage);
    this.cost += cost;
    this.outer?.spending.add(usage, cost);
  }

  /** The limit that forbids another request, if any. */
  exceeded({ max_tokens, max_cost, task_requests = TASK_REQUESTS }: Limits): string | undefined {
    if (this.isTask && this.#requests >= task_requests) {
      return `Reached the limit of ${task_requests} requests (limits.task_requests).`;
    }
    if (max_tokens && this.used.input + this.used.output >= max_tokens) {
      return `Reached the limit of ${max_tokens} tokens (--max-tokens).`;
    }
    if (max_cost && this.cost >= max_cost) {
      return `Reached the cost limit of ${max_cost} (--max-cost).`;
    }
    return this.outer?.spending.exceeded(this.outer.limits);
  }
}

/** Holds a process's spending to the limits and prices that a session's settings name. */
export class Budget {
  /** This session's own, and how many of its requests had no price. */
  cost = 0;
  unpriced = 0;

  constructor(
    readonly spending: Spending,
    private readonly settings: Pick<Settings, "limits" | "prices" | "provider">,
    private readonly terraHome: string,
  ) {}

  /** One byte for each request: appending is safe between processes. */
  get #today(): string {
    return join(this.terraHome, "requests", new Date().toISOString().slice(0, 10));
  }

  get requestsToday(): number {
    return stat(this.#today)?.size ?? 0;
  }

  /**
   * The user's own prices are for the model that they set. They also stand in where another's are
   * not known.
   */
  spend(
    usage: Usage,
    { model, prices: known }: Pick<Provider, "model" | "prices">,
    billing: Billing = {},
  ): void {
    const { prices: own, provider: { fallback, escalate } } = this.settings;
    const isStandIn = [fallback, escalate].some((name) => name?.split(" ")[0]?.endsWith(model));
    const priced = costOfRequest(usage, billing, known, isStandIn && known ? {} : own);
    if (priced === undefined) this.unpriced++;
    const cost = priced ?? 0;
    this.cost += cost;
    this.spending.add(usage, cost);
    if (priced === undefined && this.settings.limits.max_cost) {
      throw invalid(
        `Nothing says what a request to ${model} cost, so the cost limit cannot hold. Set prices.input and prices.output.`,
      );
    }
    if (!this.settings.limits.daily_requests) return;
    mkdirSync(join(this.terraHome, "requests"), { recursive: true });
    appendFileSync(this.#today, ".");
  }

  /** The limit that forbids another request, if any. */
  exceeded(): string | undefined {
    const { daily_requests } = this.settings.limits;
    const spent = this.spending.exceeded(this.settings.limits);
    if (spent) return spent;
    if (daily_requests && this.requestsToday >= daily_requests) {
      return `Reached today's request limit of ${daily_requests} (limits.daily_requests).`;
    }
    return undefined;
  }
}

import { appendFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { addUsage, noUsage, stat, type Usage } from "../base/mod.ts";
import type { Settings } from "../config/mod.ts";

/** What all the sessions and agents of one process have spent. */
export class Spending {
  used = noUsage();
  cost = 0;
}

/** Holds a process's spending to the limits and prices that a session's settings name. */
export class Budget {
  constructor(
    readonly spending: Spending,
    private readonly settings: Pick<Settings, "limits" | "prices">,
    private readonly terraHome: string,
  ) {}

  /** One byte for each request: appending is safe between processes. */
  get #today(): string {
    return join(this.terraHome, "requests", new Date().toISOString().slice(0, 10));
  }

  get requestsToday(): number {
    return stat(this.#today)?.size ?? 0;
  }

  spend(usage: Usage): void {
    const { input = 0, cached = input, output = 0 } = this.settings.prices;
    this.spending.used = addUsage(this.spending.used, usage);
    this.spending.cost += ((usage.input - usage.cached) * input + usage.cached * cached + usage.output * output) / 1e6;
    if (!this.settings.limits.daily_requests) return;
    mkdirSync(join(this.terraHome, "requests"), { recursive: true });
    appendFileSync(this.#today, ".");
  }

  /** The limit that forbids another request, if any. */
  exceeded(): string | undefined {
    const { max_tokens, max_cost, daily_requests } = this.settings.limits;
    const { used, cost } = this.spending;
    if (max_tokens && used.input + used.output >= max_tokens) {
      return `Reached the limit of ${max_tokens} tokens (--max-tokens).`;
    }
    if (max_cost && cost >= max_cost) return `Reached the cost limit of ${max_cost} (--max-cost).`;
    if (daily_requests && this.requestsToday >= daily_requests) {
      return `Reached today's request limit of ${daily_requests} (limits.daily_requests).`;
    }
    return undefined;
  }
}

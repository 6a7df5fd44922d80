import { appendFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { addUsage, noUsage, stat, type Usage } from "../base/mod.ts";
import type { Settings } from "../config/mod.ts";

/** What all the sessions and agents of one process may spend together. */
export class Budget {
  used = noUsage();

  constructor(
    readonly limits: Settings["limits"],
    private readonly prices: Settings["prices"],
    private readonly terraHome: string,
  ) {}

  /** One byte for each request: appending is safe between processes. */
  get #today(): string {
    return join(this.terraHome, "requests", new Date().toISOString().slice(0, 10));
  }

  get requestsToday(): number {
    return stat(this.#today)?.size ?? 0;
  }

  get cost(): number {
    const { input = 0, cached = input, output = 0 } = this.prices;
    return ((this.used.input - this.used.cached) * input + this.used.cached * cached + this.used.output * output) / 1e6;
  }

  spend(usage: Usage): void {
    this.used = addUsage(this.used, usage);
    if (!this.limits.daily_requests) return;
    mkdirSync(join(this.terraHome, "requests"), { recursive: true });
    appendFileSync(this.#today, ".");
  }

  /** The limit that forbids another request, if any. */
  exceeded(): string | undefined {
    const { max_tokens, max_cost, daily_requests } = this.limits;
    if (max_tokens && this.used.input + this.used.output >= max_tokens) {
      return `Reached the limit of ${max_tokens} tokens (--max-tokens).`;
    }
    if (max_cost && this.cost >= max_cost) return `Reached the cost limit of ${max_cost} (--max-cost).`;
    if (daily_requests && this.requestsToday >= daily_requests) {
      return `Reached today's request limit of ${daily_requests} (limits.daily_requests).`;
    }
    return undefined;
  }
}

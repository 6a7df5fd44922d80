import { Budget, Spending } from "../agent/mod.ts";
import { invalid } from "../base/mod.ts";
import type { Rules } from "../config/mod.ts";
import { Providers, resolveEndpoint } from "../model/mod.ts";
import { Repository, type TerraOptions } from "../repository/mod.ts";
import { assemble } from "./assemble.ts";
import type { SessionStart } from "./options.ts";
import { Session } from "./session.ts";

export function checkPrices({ settings: { limits, prices, provider }, ignored }: Rules): void {
  if (!limits.max_cost || (prices.input !== undefined && prices.output !== undefined)) return;
  // A stand-in with no price would spend unseen.
  const hasOthers = provider.fallback || provider.escalate;
  if (!hasOthers && !ignored.includes("prices.input")) {
    const endpoint = resolveEndpoint(provider);
    if (endpoint.prices || endpoint.quirks.reportsCost) return;
  }
  const remedy = ignored.includes("prices.input")
    ? "The project's wait for: terra trust"
    : "Set prices.input and prices.output, each for a million tokens.";
  throw invalid(`A cost limit needs prices. ${remedy}`);
}

/** What lasts as long as the process: the providers, and what has been spent. */
export class Terra {
  readonly spending = new Spending();
  readonly #providers = new Providers();
  #repository: Repository | undefined;

  constructor(readonly options: TerraOptions) {}

  /** The one that the process was started in. */
  get repository(): Repository {
    return this.#repository ??= new Repository(this.options);
  }

  async openSession(start: SessionStart = {}): Promise<Session> {
    const { repository = this.repository, spending = this.spending, ownScript } = start;
    const project = await repository.look();
    checkPrices(project);
    const { terraHome } = repository.places;
    const budget = new Budget(spending, project.settings, terraHome);
    const connect = this.#providers.connector(terraHome, repository.options.script, ownScript);
    return new Session(await assemble({ connect, budget, repository, project }, start));
  }

  /** For a server, which should stop at once for bad settings, and not fail each task later. */
  async tryOut(): Promise<Session["model"]> {
    const session = await this.openSession({ ownScript: true });
    await session.close();
    return session.model;
  }
}

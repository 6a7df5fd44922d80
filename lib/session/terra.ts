import { Budget, Spending } from "../agent/mod.ts";
import { invalid } from "../base/mod.ts";
import type { IsolatedCheckout } from "../checkout/mod.ts";
import type { Rules } from "../config/mod.ts";
import { Providers, resolveEndpoint } from "../model/mod.ts";
import { Repository, type TerraOptions } from "../repository/mod.ts";
import { type Verified, verifyChange, type VerifyOptions } from "../verify/mod.ts";
import type { Project } from "../workspace/mod.ts";
import { assemble } from "./assemble.ts";
import type { SessionStart } from "./options.ts";
import type { SessionParts } from "./parts.ts";
import { Session } from "./session.ts";

export function checkPrices({ settings: { limits, prices, provider }, ignored }: Rules): void {
  if (!limits.max_cost || (prices.input !== undefined && prices.output !== undefined)) return;
  // A stand-in with no price would spend unseen.
  const hasOthers = provider.fallback || provider.escalate;
  if (!hasOthers && !ignored.includes("prices.input") && resolveEndpoint(provider).prices) return;
  const remedy = ignored.includes("prices.input")
    ? "The project's wait for: terra trust"
    : "Set prices.input and prices.output, each for a million tokens.";
  throw invalid(`A cost limit needs prices. ${remedy}`);
}

/**
 * Where a front starts. It holds what lasts as long as the process: the providers, and what has
 * been spent.
 */
export class Terra {
  readonly repository: Repository;
  readonly #providers: Providers;

  constructor(
    readonly options: TerraOptions,
    readonly spending = new Spending(),
    checkout?: IsolatedCheckout,
  ) {
    const { script, provider } = options;
    if (script && provider && provider !== "dry-run") {
      throw invalid("--script plays through DryRun. Leave out --provider.");
    }
    this.repository = new Repository(
      script ? { ...options, provider: "dry-run" } : options,
      checkout,
    );
    this.#providers = new Providers(this.repository.places.terraHome, script);
  }

  /** The same process and repository, at work in another checkout. */
  within(checkout: IsolatedCheckout): Terra {
    return new Terra(this.options, this.spending, checkout);
  }

  #assemble(project: Project, start: SessionStart): Promise<SessionParts> {
    const { repository, options } = this;
    // A proof or a merge has no model, and so nothing to price.
    if (project.settings.provider.name !== "dry-run" || options.script) checkPrices(project);
    const budget = new Budget(this.spending, project.settings, repository.places.terraHome);
    return assemble({ providers: this.#providers, budget, repository, project }, options, start);
  }

  async openSession(start: SessionStart = {}): Promise<Session> {
    return new Session(await this.#assemble(await this.repository.look(), start));
  }

  /** Judges the working tree against a commit. Only a review needs a model. */
  verify(options: VerifyOptions): Promise<Verified> {
    return verifyChange(
      this.repository,
      (project, start) => this.#assemble(project, start),
      options,
    );
  }

  /** For a server, which should stop at once for bad settings, and not fail each task later. */
  async tryOut(): Promise<Session["model"]> {
    const session = await this.openSession({ ownScript: true });
    await session.close();
    return session.model;
  }
}

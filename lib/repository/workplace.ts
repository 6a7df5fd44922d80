import { type EventBus, Masker, notify } from "../base/mod.ts";
import { type Checkout, openCheckout } from "../checkout/mod.ts";
import { Permissions, type Rules } from "../config/mod.ts";
import { Approvals, Executor } from "../executor/mod.ts";
import { Artifacts, type Audit, SessionLog } from "../log/mod.ts";
import { Prover, type StartSharer } from "../proof/mod.ts";
import type { Project } from "../workspace/mod.ts";
import type { Repository } from "./repository.ts";

/** All that it takes to run commands in a project. It has no model, memory or agent. */
export interface Workplace extends AsyncDisposable {
  checkout: Checkout;
  stores: string;
  log: SessionLog;
  audit: Audit;
  artifacts: Artifacts;
  masker: Masker;
}

/** A conversation brings its `log`. */
export async function openWorkplace(
  repository: Repository,
  project: Project,
  { log = SessionLog.passing(), masker = maskerFor(repository, project), bus }: {
    log?: SessionLog;
    masker?: Masker;
    bus: EventBus;
  },
): Promise<Workplace> {
  await using resources = new AsyncDisposableStack();
  const stores = repository.stores(project);
  const checkout = resources.use(
    await openCheckout(project, {
      session: log.id,
      permissions: new Permissions(project.settings.approval),
      warn: (text) => notify(bus, "warn", masker.mask(text)),
    }),
  );
  const audit = resources.use(await repository.audit(project));
  const owned = resources.move();
  const artifacts = new Artifacts(stores);
  return {
    checkout,
    stores,
    log,
    audit,
    artifacts,
    masker,
    [Symbol.asyncDispose]: () => owned.disposeAsync(),
  };
}

export function maskerFor({ options }: Repository, { settings }: Rules): Masker {
  const masker = new Masker(process.env);
  masker.add(settings.provider.api_key);
  for (const secret of options.secrets ?? []) masker.add(secret);
  return masker;
}

export function proverIn(
  { checkout, log, audit, masker }: Workplace,
  executor: Executor,
  shareStart?: StartSharer,
): Prover {
  return new Prover({ checkout, executor, log, audit, masker, shareStart });
}

/** For commands that no session asked for. Nobody is there to ask. */
export function executorAlone(workplace: Workplace, bus: EventBus): Executor {
  const approvals = new Approvals({
    ...workplace,
    bus,
    permissions: workplace.checkout.permissions,
  });
  return new Executor({ ...workplace, bus, approvals });
}

export const proverAlone = (workplace: Workplace, bus: EventBus): Prover =>
  proverIn(workplace, executorAlone(workplace, bus));

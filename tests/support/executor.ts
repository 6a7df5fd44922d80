import { collectorBus, MAIN, Masker } from "../../lib/base/mod.ts";
import { CAGES } from "../../lib/caging/mod.ts";
import { openCheckout } from "../../lib/checkout/checkout.ts";
import { findPlaces, loadRules, prepareStores } from "../../lib/config/mod.ts";
import { Permissions } from "../../lib/config/permissions.ts";
import { Approvals } from "../../lib/executor/approvals.ts";
import { Executor } from "../../lib/executor/mod.ts";
import { Git } from "../../lib/git/git.ts";
import { Artifacts, Audit, SessionLog } from "../../lib/log/mod.ts";
import { workspaceTools } from "../../lib/tools/mod.ts";
import { surveyWorkspace } from "../../lib/workspace/project.ts";

export async function workspaceOf(project, flags = {}) {
  const rules = loadRules(findPlaces(project.dir, project.env), flags);
  return surveyWorkspace(rules, await Git.open(project.dir));
}

/** An executor over a real checkout, with no session around it. `parts` replace its own. */
export async function openExecutor(project, { flags, tools = [], cages = [], ...parts } = {}) {
  const rules = await workspaceOf(project, flags);
  const stores = prepareStores(rules.places, []);
  const permissions = new Permissions(rules.settings.approval);
  const resources = new AsyncDisposableStack();
  const log = resources.adopt(
    await SessionLog.open(stores, project.dir),
    (opened) => opened.close(),
  );
  const checkout = resources.use(
    await openCheckout(rules, { session: log.id, permissions, warn() {} }),
  );
  const audit = resources.use(await Audit.open(stores, rules.places));
  const { sandbox, checkpoints, tree } = checkout;
  const shared = {
    log,
    sandbox,
    checkpoints,
    audit,
    artifacts: new Artifacts(stores),
    masker: new Masker(),
    bus: collectorBus(),
  };
  const executor = new Executor({
    ...shared,
    checkout,
    cages: [...CAGES, ...cages],
    approvals: new Approvals({ ...shared, permissions, ...parts }),
    ...parts,
  });
  const caller = {
    actor: MAIN,
    log,
    tools: [...workspaceTools({ tree, artifacts: shared.artifacts }), ...tools],
  };
  const { signal } = new AbortController();
  return {
    ...shared,
    executor,
    caller,
    signal,
    rules,
    /** Takes a script's reply, such as `edit(…)`. */
    call: ({ tool_calls: [{ name, arguments: input }] }) =>
      executor.execute(
        executor.prepare({ id: "1", name, arguments: JSON.stringify(input) }, caller, signal),
      ),
    trail: () => audit.recent(99).map(({ kind, agent, tool }) => `${kind} ${agent} ${tool}`),
    [Symbol.asyncDispose]: () => resources.disposeAsync(),
  };
}

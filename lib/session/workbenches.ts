import type { Workbench, Workbenches } from "../agent/mod.ts";
import { notify } from "../base/mod.ts";
import { changesIn, IsolatedCheckout, openCheckout } from "../checkout/mod.ts";
import { type AnyTool, Executor, type ExecutorParts } from "../executor/mod.ts";
import { hookInterceptor } from "../plugins/mod.ts";
import { workspaceTools } from "../tools/mod.ts";

interface BenchParts {
  /** The workspace's own, and what it was made of. */
  executor: Executor;
  executorParts: ExecutorParts;
  builtInTools: readonly AnyTool[];
  withoutPlugins?: boolean;
}

async function openBench(parts: BenchParts, head: string): Promise<Workbench> {
  const { executorParts, builtInTools, withoutPlugins } = parts;
  const { log, artifacts, bus, checkout: users } = executorParts;
  await using resources = new AsyncDisposableStack();
  const isolated = resources.use(
    await IsolatedCheckout.create(users, crypto.randomUUID(), head, "worker"),
  );
  await isolated.mirrorWorkingTree();
  const checkout = resources.use(
    await openCheckout(await isolated.adopt(users), {
      session: log.id,
      permissions: users.permissions,
      warn: (text) => notify(bus, "warn", text),
    }),
  );
  const { settings, places, tree, sandbox, checkpoints } = checkout;
  // Borrowed folders may be copied as the sandbox starts, which is not the worker's doing.
  await sandbox.state();
  const began = Date.now();
  const intercept = hookInterceptor(withoutPlugins ? [] : settings.hooks, places.workspace, log.id);
  const executor = new Executor({ ...executorParts, checkout, intercept });
  resources.defer(() => executor.stopJobs());
  const own = workspaceTools({ tree, artifacts });
  const owned = resources.move();
  return {
    executor,
    tools: builtInTools.map((tool) => own.find(({ name }) => name === tool.name) ?? tool),
    changed: () => checkpoints.changedInTurn().map(({ path }) => path),
    async bringBack({ name, role }, signal) {
      await executor.stopJobs();
      const caller = { actor: { name, role }, log: log.child(name), tools: [] };
      const faults = await parts.executor.takeOver(
        changesIn(checkout, users, began),
        caller,
        signal,
      );
      return faults.map((fault) => `Not taken: ${fault}`);
    },
    [Symbol.asyncDispose]: () => owned.disposeAsync(),
  };
}

/** Where each change is asked about, or an extension watches, the user expects one at a time. */
export function workbenches(parts: BenchParts): ReturnType<Workbenches> {
  const { permissions, extensions, places, git } = parts.executorParts.checkout;
  const takesTurns = permissions.approval !== "auto" || extensions.length > 0 || places.isolation;
  const head = takesTurns || places.unsafe || !git.top ? undefined : git.commitOf("HEAD");
  return head ? () => openBench(parts, head) : undefined;
}

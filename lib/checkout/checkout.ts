import { defaultLimits } from "../config/mod.ts";
import { Sandbox } from "../sandbox/mod.ts";
import { Checkpoints } from "../undo/mod.ts";
import type { Project, Workspace } from "../workspace/mod.ts";
import { copyBorrowed } from "./borrow.ts";

/** A workspace that can be worked in. One session has it at a time. */
export interface Checkout extends Workspace, AsyncDisposable {
  sandbox: Sandbox;
  checkpoints: Checkpoints;
}

export function createSandbox(
  { policy, git, settings, constitution: { sandbox }, places }: Project,
): Sandbox {
  const {
    max_processes = defaultLimits().max_processes,
    max_memory_mb = defaultLimits().max_memory_mb,
  } = sandbox;
  return new Sandbox(policy, {
    enabled: settings.sandbox === "on",
    network: sandbox.network,
    ports: [...sandbox.ports],
    domains: [...sandbox.domains],
    privateDomains: sandbox.private_domains,
    publish: [...sandbox.publish],
    sockets: [...sandbox.sockets],
    limits: { max_processes, max_memory_mb },
    project: (places.main ?? places).id,
    copyBorrowed: (isMounted) => copyBorrowed(places.isolation, isMounted),
    env: [...sandbox.env],
    gitExcludes: git.excludesFile(places.home),
  });
}

export async function openCheckout(project: Project, session: string): Promise<Checkout> {
  await using resources = new AsyncDisposableStack();
  const { git, policy, tree, places: { id, terraHome, isolation } } = project;
  const sandbox = resources.adopt(createSandbox(project), (opened) => opened.close());
  // It starts while the stores open and the model thinks.
  sandbox.state();
  const checkpoints = resources.adopt(
    await Checkpoints.open(tree, { id, terraHome: isolation?.folder ?? terraHome }, session),
    (opened) => opened.close(),
  );
  const owned = resources.move();
  return {
    git,
    policy,
    tree,
    sandbox,
    checkpoints,
    [Symbol.asyncDispose]: () => owned.disposeAsync(),
  };
}

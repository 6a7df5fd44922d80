import { defaultLimits, Permissions, standingGrants } from "../config/mod.ts";
import { Sandbox } from "../sandbox/mod.ts";
import { Checkpoints } from "../undo/mod.ts";
import { type Project, surveyWorkspace } from "../workspace/mod.ts";

/** A project that can be worked in. One session has it at a time. */
export interface Checkout extends Project, AsyncDisposable {
  sandbox: Sandbox;
  checkpoints: Checkpoints;
  permissions: Permissions;
}

interface CheckoutUser {
  session: string;
  permissions: Permissions;
  warn(text: string): void;
}

/** The project as a session's commands find it, and the sandbox that they run in. */
export function confine(
  rules: Project,
  permissions = new Permissions(rules.settings.approval),
): Project & { sandbox: Sandbox } {
  const { git, settings, constitution, places } = rules;
  const live = { privateTmp: () => sandbox.privateTmp, grants: () => permissions.grants };
  const project = surveyWorkspace(rules, git, live);
  const standing = standingGrants(constitution);
  const {
    max_processes = defaultLimits().max_processes,
    max_memory_mb = defaultLimits().max_memory_mb,
  } = constitution.sandbox;
  const sandbox: Sandbox = new Sandbox(project.policy, {
    enabled: settings.sandbox === "on",
    grants: () => [...standing, ...permissions.grants],
    privateDomains: constitution.sandbox.private_domains,
    limits: { max_processes, max_memory_mb },
    project: (places.main ?? places).id,
    git,
    gitExcludes: git.excludesFile(places.home),
  });
  return { ...project, sandbox };
}

export async function openCheckout(
  rules: Project,
  { session, permissions, warn }: CheckoutUser,
): Promise<Checkout> {
  await using resources = new AsyncDisposableStack();
  const confined = confine(rules, permissions);
  const { sandbox, tree, places: { id, terraHome, isolation } } = confined;
  resources.defer(() => sandbox.close());
  // It starts while the stores open and the model thinks.
  sandbox.state();
  const store = { id, terraHome: isolation?.folder ?? terraHome };
  const checkpoints = await Checkpoints.open(tree, store, session, warn);
  resources.defer(() => checkpoints.close());
  const owned = resources.move();
  return {
    ...confined,
    checkpoints,
    permissions,
    [Symbol.asyncDispose]: () => owned.disposeAsync(),
  };
}

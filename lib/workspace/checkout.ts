import { join } from "node:path";
import { isWithin } from "../base/mod.ts";
import { defaultLimits, PathPolicy, type Rules, STORE_NAMES } from "../config/mod.ts";
import { Sandbox } from "../sandbox/mod.ts";
import type { Git } from "./git/git.ts";
import { copyBorrowed } from "./isolated/borrow.ts";
import { Tree } from "./tree.ts";
import { Checkpoints } from "./undo/checkpoints.ts";

/** A folder's files, and what may be done to them. */
export interface Workspace {
  git: Git;
  policy: PathPolicy;
  tree: Tree;
}

/** A workspace with its rules, as they were at one moment. */
export interface Project extends Rules, Workspace {}

/** A workspace that can be worked in. One session has it at a time. */
export interface Checkout extends Workspace, AsyncDisposable {
  sandbox: Sandbox;
  checkpoints: Checkpoints;
}

/** It starts nothing and writes nothing. */
export function surveyWorkspace(
  { places, constitution, programs, keyInProject }: Rules,
  git: Git,
): Workspace {
  const policy = new PathPolicy({
    ...places,
    ...constitution.sandbox,
    protected: constitution.protected_paths.map(({ path }) => path),
    stores: STORE_NAMES,
    tracked: git.tracked,
  });
  const runByGit = [
    git.pathSetting("core.hookspath", places.home),
    git.pathSetting("include.path", places.home, git.folders.at(-1)),
  ];
  for (const path of runByGit) {
    if (path && path !== places.workspace && isWithin(path, places.workspace)) {
      policy.guard(policy.absolute(path), "git");
    }
  }
  for (const path of programs) policy.guard(path, "protected");
  if (keyInProject) policy.guard(join(places.workspace, ".terra/config.toml"), "hidden");
  return { git, policy, tree: new Tree(policy, git) };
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

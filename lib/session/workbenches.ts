import { relative } from "node:path";
import * as z from "zod";
import type { Workbench, Workbenches } from "../agent/mod.ts";
import { stat, TerraError, unifiedDiff } from "../base/mod.ts";
import { quote } from "../caging/mod.ts";
import { commitOfWorkingTree, IsolatedCheckout, openCheckout } from "../checkout/mod.ts";
import {
  type AnyTool,
  defineEditingTool,
  type Door,
  Executor,
  type ExecutorParts,
  factSources,
} from "../executor/mod.ts";
import { hookInterceptor } from "../plugins/mod.ts";
import { workspaceTools } from "../tools/mod.ts";
import {
  type Change,
  type Checkpoints,
  kindOf,
  mergeLines,
  modeOf,
  type State,
} from "../undo/mod.ts";
import { asUtf8, type Project, readFile } from "../workspace/mod.ts";

interface BenchParts {
  project: Project;
  doorParts: Omit<ExecutorParts, "sandbox" | "checkpoints" | "sources">;
  allowed: readonly string[];
  /** The workspace's own. */
  door: Door;
  builtInTools: readonly AnyTool[];
  withoutPlugins?: boolean;
}

const sameContent = (one?: Buffer, other?: Buffer) =>
  one && other ? one.equals(other) : one === other;

/**
 * To the cages and hooks it is an edit. It merges with what has happened to the file since the
 * worker's checkout was made.
 */
const merging = (before: Buffer | undefined, after: Buffer) =>
  defineEditingTool({
    name: "edit_file",
    description: "",
    input: z.object({ path: z.string() }),
    action: ({ path }) => ({ kind: "write", path, wholeFile: false }),
    subject: ({ path }) => path,
    edit(_, { content: now }) {
      const old = before && asUtf8(before);
      if (sameContent(now, old) || sameContent(now, asUtf8(after))) {
        return { content: asUtf8(after), done: "Took over" };
      }
      const content = old && now && mergeLines(old, now, asUtf8(after));
      if (content) return { content, done: "Merged" };
      throw new TerraError(
        `it conflicts with another change. The worker's was:\n${
          unifiedDiff(old, asUtf8(after)).slice(0, 3000)
        }`,
      );
    },
  });

/** The calls that make one change in the workspace, or why there are none. */
function callsFor(
  { path, before, after }: Change,
  from: Checkpoints,
  { project, builtInTools }: BenchParts,
) {
  const real = project.tree.absolute(path);
  const shown = relative(project.places.cwd, real);
  const command = (line: string) => ({
    tools: builtInTools,
    name: "bash",
    input: { command: `${line} ${quote(`./${shown}`)}` },
  });
  const old = kindOf(before) === "file" ? from.contentOf(before) : undefined;
  if (kindOf(after) === "link" || kindOf(before) === "link" || kindOf(after) === "opaque") {
    return "it is a link, or too large";
  }
  if (kindOf(after) !== "file") {
    if (!stat(real)) return [];
    return sameContent(readFile(real), old)
      ? [command("rm")]
      : "the worker removed it, and it has changed since";
  }
  const edit = {
    tools: [merging(old, from.contentOf(after) ?? Buffer.alloc(0))],
    name: "edit_file",
    input: { path: shown },
  };
  const runs = (state: State) => kindOf(state) === "file" && (modeOf(state) & 0o100) !== 0;
  return runs(before) === runs(after)
    ? [edit]
    : [edit, command(runs(after) ? "chmod +x" : "chmod -x")];
}

async function openBench(parts: BenchParts, commit: string): Promise<Workbench> {
  const { project: users, doorParts, allowed, builtInTools } = parts;
  const { log, artifacts } = doorParts;
  await using resources = new AsyncDisposableStack();
  const isolated = resources.use(
    await IsolatedCheckout.create(users, crypto.randomUUID(), commit, "worker"),
  );
  const project = await isolated.adopt(users);
  const { sandbox, checkpoints, tree } = resources.use(await openCheckout(project, log.id));
  const intercept = hookInterceptor(
    parts.withoutPlugins ? [] : project.settings.hooks,
    project.places.workspace,
    log.id,
  );
  const door = new Executor({
    ...doorParts,
    intercept,
    sandbox,
    checkpoints,
    sources: factSources(project, allowed, checkpoints),
  });
  resources.defer(() => door.stopJobs());
  const own = workspaceTools({ tree, artifacts });
  const owned = resources.move();
  return {
    door,
    tools: builtInTools.map((tool) => own.find(({ name }) => name === tool.name) ?? tool),
    changed: () => checkpoints.changedInTurn().map(({ path }) => path),
    async bringBack({ name, role }, signal) {
      await door.stopJobs();
      const leftOut: string[] = [];
      for (const change of checkpoints.changedInTurn()) {
        const calls = callsFor(change, checkpoints, parts);
        let fault = typeof calls === "string" ? calls : undefined;
        for (const { tools, name: tool, input } of typeof calls === "string" ? [] : calls) {
          const caller = { actor: { name, role }, log: log.child(name), tools };
          const output = fault ? undefined : await parts.door.execute(
            { id: "back", name: tool, arguments: JSON.stringify(input) },
            caller,
            signal,
          );
          if (output?.error) fault = output.text;
        }
        if (fault) leftOut.push(`Not taken: ${change.path}: ${fault}`);
      }
      return leftOut;
    },
    [Symbol.asyncDispose]: () => owned.disposeAsync(),
  };
}

/**
 * Where each change is asked about, or an extension watches the door, one worker at a time is what
 * the user expects.
 */
export async function workbenches(parts: BenchParts): ReturnType<Workbenches> {
  const { project } = parts;
  const takesTurns = project.settings.approval !== "auto" || project.extensions.length > 0 ||
    project.places.isolation;
  const commit = takesTurns || project.places.unsafe
    ? undefined
    : await commitOfWorkingTree(project);
  return commit ? () => openBench(parts, commit) : undefined;
}

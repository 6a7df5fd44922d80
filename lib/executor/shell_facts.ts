import { join } from "node:path";
import { findProgram, isWithin } from "../base/mod.ts";
import {
  analyse,
  type Analysis,
  type CommandFact,
  type Facts,
  type Target,
} from "../caging/mod.ts";
import type { PathFact, PathPolicy } from "../config/mod.ts";
import type { Losses } from "../undo/mod.ts";

const MOST_MATCHES = 5000;
const FIND_TIMEOUT_MS = 10_000;
const SYSTEM_TOP = /^\/(bin|boot|dev|etc|home|lib\w*|opt|root|sbin|srv|usr|var|Users)?$/;

function matches({ text, cwd }: Target): string[] {
  const found: string[] = [];
  try {
    for (
      const path of new Bun.Glob(text.replace(/\*\*+/g, "*").replace(/\/+$/, "")).scanSync({
        cwd,
        onlyFiles: false,
      })
    ) {
      if (found.push(path) >= MOST_MATCHES) break;
    }
  } catch { /* The shell, too, leaves a pattern alone where it cannot read. */ }
  return found;
}

/** The paths that a target stands for. `undefined` if only running the command would tell. */
function pathsOf(target: Target, policy: PathPolicy, followLast: boolean): PathFact[] | undefined {
  const { text, cwd } = target;
  if (target.unknown) return undefined;
  const from = cwd === policy.settings.cwd ? cwd : policy.describe(cwd).real;
  const describe = (path: string) => policy.describe(path, from, followLast || path.endsWith("/"));
  const whole = describe(text);
  if (target.find?.length && whole.zone === "workspace" && whole.type === "folder") {
    const argv = [
      findProgram("find", policy.workspace) ?? "/usr/bin/find",
      whole.real,
      "(",
      ...target.find,
      ")",
      "-print0",
    ];
    const { stdout, success } = Bun.spawnSync(argv, {
      cwd: from,
      stderr: "ignore",
      timeout: FIND_TIMEOUT_MS,
    });
    const found = stdout.toString().split("\0").filter(Boolean);
    return success && found.length < MOST_MATCHES ? found.map(describe) : [whole];
  }
  if (target.names && whole.type === "folder") {
    return target.names.map((name) => describe(join(text, name)));
  }
  // A pattern outside the workspace is judged by where it points, without listing the user's
  // folders.
  if (!target.glob || whole.zone !== "workspace") return [whole];
  const found = matches({ ...target, cwd: from });
  return found.length < MOST_MATCHES ? found.map(describe) : undefined;
}

/**
 * The folder that a target would empty, if that is the root, the home folder or one of the
 * system's.
 */
function wiped(target: Target, policy: PathPolicy): string | undefined {
  if (!target.recursive || target.text === "") return undefined;
  const text = target.glob ? target.text.replace(/(^|\/)\.?\*+\/?$/, "$1") || "." : target.text;
  // An unset variable is empty: `$DIR/` would be the root.
  if (target.unknown && text !== "/") return undefined;
  const { real } = policy.describe(text, target.cwd, Boolean(target.glob) || text.endsWith("/"));
  return SYSTEM_TOP.test(real) || isWithin(policy.settings.home, real) ? real : undefined;
}

function factsOf(
  command: Analysis["commands"][number],
  policy: PathPolicy,
  losses: Losses,
): CommandFact {
  const { words, name, readOnly, writesGit, usesProxy, needsNetwork, harm } = command;
  const fact: CommandFact = {
    words,
    name,
    readOnly,
    writesGit,
    usesProxy,
    needsNetwork,
    harm,
    reads: [],
    writes: [],
    removes: [],
    discards: [],
    losses: [],
  };
  if (command.movedTo) fact.movedTo = policy.describe(command.movedTo);
  for (const target of command.reads) {
    fact.reads.push(
      ...pathsOf(target.find ? { ...target, find: undefined } : target, policy, true) ?? [],
    );
  }
  for (const target of command.writes) {
    const folder = wiped(target, policy);
    if (folder) fact.harm = `change everything in ${folder}`;
    const paths = pathsOf(target, policy, true) ?? [];
    fact.writes.push(...paths);
    if (target.append) continue;
    for (const path of paths) if (path.type === "file") fact.losses.push(...losses.ofPath(path));
  }
  for (const target of command.removes) {
    const folder = wiped(target, policy);
    if (folder) {
      fact.harm = `wipe ${folder}${target.unknown ? " if its variable is empty" : ""}`;
      continue;
    }
    const paths = pathsOf(target, policy, false);
    fact.removes.push(...paths ?? []);
    const removable = paths?.filter(({ type }) => target.recursive || type !== "folder");
    if (removable) fact.losses.push(...removable.flatMap((path) => losses.ofPath(path)));
    else if (target.recursive) {
      const atRisk = losses.ofPath(policy.describe(policy.workspace)).filter((loss) =>
        !loss.startsWith(".git/")
      );
      fact.losses.push(
        ...atRisk.map((loss) => `perhaps ${loss}, since its target is known only when it runs`),
      );
    }
  }
  for (const risk of command.gitRisks) {
    const scope = losses.ofGit(risk);
    fact.discards.push(...scope.discards ?? []);
    fact.losses.push(
      ...scope.losses ?? [],
      ...(scope.removes ?? []).flatMap((path) => losses.ofPath(policy.describe(path))),
    );
  }
  return fact;
}

export function shellFacts(
  line: string,
  policy: PathPolicy,
  losses: Losses,
): Pick<Facts, "commands" | "unparsed"> {
  const { cwd, home } = policy.settings;
  const isFolder = (path: string) => {
    try {
      return policy.describe(path).type === "folder";
    } catch {
      return false;
    }
  };
  const { commands, unparsed } = analyse(line, { cwd, home, isFolder });
  return { commands: commands.map((command) => factsOf(command, policy, losses)), unparsed };
}

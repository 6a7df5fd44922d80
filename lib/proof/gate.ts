import { relative } from "node:path";
import { type Check, foldersAbove, listed, type Masker } from "../base/mod.ts";
import type { Gate, GateCheck, GoalOptions, ProofOptions } from "../log/mod.ts";
import {
  commandsOf,
  isTestFile,
  packageFolder,
  type Project,
  type TreeReader,
} from "../workspace/mod.ts";
import { findGate } from "./find_gate.ts";

export const HOW_TO_NAME_A_CHECK =
  'Pass --check COMMAND, or write check = "COMMAND" under [rules] in .terra/constitution.toml.';

const keyOf = ({ command, folder }: Check) => `${folder}\0${command}`;

export const checksGiven = ({ check = [] }: ProofOptions, folder: string): Check[] =>
  [check].flat().map((command) => ({ command, folder }));

/** `rules.check`, or else what the project's own files say. `read` gives them as they were. */
export function projectGate(project: Project, read?: TreeReader, removed?: string[]): Gate {
  const { check, setup } = project.constitution.rules;
  return { ...check.length > 0 ? { checks: check } : findGate(project, read, removed), setup };
}

/** Adds checks in which nothing that passed before may fail, unless the gate has them already. */
function guardedBy(gate: Gate, guards: Gate): Gate {
  const present = new Set(gate.checks.map(keyOf));
  const added = [...new Map(guards.checks.map((check) => [keyOf(check), check]))]
    .filter(([key]) => !present.has(key)).map(([, check]) => ({ ...check, guard: true }));
  return {
    checks: [...gate.checks, ...added],
    setup: gate.setup ?? guards.setup,
    packages: [...new Set([...gate.packages ?? [], ...guards.packages ?? []])],
  };
}

/** The gate of a goal, a task or a change that is to be verified. */
export function settleGate(
  project: Project,
  options: GoalOptions,
  ofProject = () => projectGate(project),
  settled?: Gate,
): Gate {
  const { places: { workspace, cwd }, constitution: { rules: { setup } } } = project;
  const folder = relative(workspace, cwd) || ".";
  const build = commandsOf(packageFolder(workspace, folder)).build;
  const given = checksGiven(options, folder).map((check) => ({
    ...check,
    ...build && { build: { command: build, folder } },
  }));
  const own = settled ??
    (given.length > 0 || options.onlyHeld ? { checks: given, setup } : ofProject());
  if (!options.heldTo) return own;
  const standing = ofProject();
  return guardedBy(own, standing.checks.length > 0 ? standing : { checks: options.heldTo });
}

/** The package that a file belongs to. */
export const packageOf = (path: string, { packages = [] }: Gate): string =>
  foldersAbove(path).findLast((folder) => packages.includes(folder)) ?? ".";

/**
 * The checks that a change to `paths` calls for, tests first. Those of packages that only depend on
 * what changed are guards. If none is called for, all the tests run as guards.
 */
export function checksFor(gate: Gate, paths: readonly string[]): GateCheck[] {
  const touchedBy = (some: readonly string[]) => new Set(some.map((path) => packageOf(path, gate)));
  const touched = touchedBy(paths);
  const shared = touchedBy(
    paths.filter((path) => !/\.(md|rst|txt)$/i.test(path) && !isTestFile(path)),
  );
  const called = gate.checks.flatMap((check) => {
    if (!check.covers || check.covers.some((folder) => touched.has(folder))) return check;
    return check.dependsOn?.some((folder) => shared.has(folder)) ? { ...check, guard: true } : [];
  });
  const others = called.some(({ lint }) => !lint) ? [] : gate.checks.filter(({ lint }) => !lint);
  const all = [...called, ...others.map((check) => ({ ...check, guard: true }))];
  return all.sort((a, b) => Number(Boolean(a.lint)) - Number(Boolean(b.lint)));
}

export const describeCheck = ({ command, folder }: Check): string =>
  folder === "." ? command : `${command} (in ${folder})`;

export const describeGate = ({ checks, setup }: Gate, most = 8): string =>
  [listed(checks.map(describeCheck), most), setup && `after ${setup}`].filter(Boolean).join(", ");

/** The commands that a verdict is known by. Guards and linters count only where there is no other. */
export function commandOf(checks: readonly GateCheck[]): string {
  const own = checks.filter(({ guard, lint }) => !guard && !lint);
  return [...new Set((own.length > 0 ? own : checks).map(({ command }) => command))].join("; ");
}

/** With the secrets in its checks sealed, so that they can be stored and shown. */
export function sealed<Options extends Pick<ProofOptions, "check">>(
  options: Options,
  masker: Masker,
): Options {
  const { check } = options;
  if (check === undefined) return options;
  return {
    ...options,
    check: Array.isArray(check) ? check.map((one) => masker.seal(one)) : masker.seal(check),
  };
}

import type { PathFact } from "../../config/mod.ts";
import type { Action } from "../action.ts";
import type { Facts } from "../facts.ts";

/**
 * The paths that an action is known to change. A script may change more; the sandbox bounds that.
 */
export function changedPaths(action: Action, { path, commands }: Facts): PathFact[] {
  if (action.kind === "write") return path ? [path] : [];
  const paths: PathFact[] = [];
  for (const { writes, removes } of commands ?? []) paths.push(...writes, ...removes);
  return paths;
}

export function readPaths(action: Action, { path, commands }: Facts): PathFact[] {
  if (action.kind === "read") return path ? [path] : [];
  const paths: PathFact[] = [];
  for (const { reads } of commands ?? []) paths.push(...reads);
  return paths;
}

/**
 * Whether the action plainly sets out to change something, as opposed to running a program that
 * might.
 */
export function plainlyChanges(action: Action, facts: Facts): boolean {
  if (action.kind === "external") return !action.readOnly;
  if (
    action.kind === "shell" &&
    (action.outside || facts.commands?.some(({ writesGit }) => writesGit))
  ) return true;
  return changedPaths(action, facts).some(({ zone }) => zone !== "scratch");
}

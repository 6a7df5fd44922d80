import { readFileSync, realpathSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { hashOf } from "../base/mod.ts";
import type { Settings } from "./settings_schema.ts";

/**
 * The files of the workspace that hooks and MCP servers name. They run unconfined, so they are
 * trusted and protected too.
 */
export function programFiles(
  { hooks, mcp }: Pick<Settings, "hooks" | "mcp">,
  workspace: string,
): string[] {
  const words = [
    ...hooks.flatMap(({ command }) =>
      [...command.matchAll(/"([^"]*)"|'([^']*)'|[^\s"';|&<>()=]+/g)].map((
        [whole, double, single],
      ) => double ?? single ?? whole)
    ),
    ...Object.values(mcp).flatMap((
      { command = "", args },
    ) => [command, ...args.map((arg) => arg.replace(/^-[\w-]+=/, ""))]),
  ];
  return workspaceFiles(
    words.map((word) => resolve(workspace, word.replace(/^\$\{?PWD\}?\//, ""))),
    workspace,
  );
}

/** The real paths of those that are files in the workspace. */
export function workspaceFiles(paths: string[], workspace: string): string[] {
  const isFile = (path: string) => {
    try {
      return statSync(path).isFile();
    } catch {
      return false;
    }
  };
  const files = paths.filter(isFile).map((path) => realpathSync(path));
  return [...new Set(files)].filter((path) => path.startsWith(`${workspace}/`)).sort();
}

export const withPrograms = (text: string, files: string[]): string =>
  text + files.map((path) => `\0${path} ${hashOf(readFileSync(path))}`).join("");

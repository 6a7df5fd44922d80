import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { isWithin, stat } from "../base/mod.ts";
import { ECOSYSTEMS } from "./ecosystems.ts";

export interface Package {
  folder: string;
  kinds: string[];
  testCommand: string | undefined;
}

/**
 * The nearest package at or above `from` that has a test command; failing that, the nearest
 * package.
 */
export function findPackage(from: string, workspace: string): Package | undefined {
  let nearest: Package | undefined;
  for (let folder = from; isWithin(folder, workspace); folder = dirname(folder)) {
    const read = (name: string) =>
      stat(join(folder, name))?.isFile() ? readFileSync(join(folder, name), "utf8") : undefined;
    const present = ECOSYSTEMS.filter(({ manifests }) =>
      manifests.some((name) => stat(join(folder, name)))
    );
    const testCommand = present.map((ecosystem) => ecosystem.testCommand(read)).find(Boolean);
    const project = { folder, kinds: present.map(({ name }) => name), testCommand };
    if (testCommand) return project;
    if (present.length > 0) nearest ??= project;
    if (folder === "/") break;
  }
  return nearest;
}

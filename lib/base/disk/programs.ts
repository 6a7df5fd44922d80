import { isAbsolute } from "node:path";

/** Finds a program that Terra runs unconfined. Folders of `workspace` are skipped: the agent can write there. */
export function findProgram(name: string, workspace: string): string | undefined {
  const folders = (process.env.PATH ?? "/usr/bin:/bin").split(":")
    .filter((folder) => isAbsolute(folder) && !`${folder}/`.startsWith(`${workspace}/`));
  return Bun.which(name, { PATH: folders.join(":") }) ?? undefined;
}

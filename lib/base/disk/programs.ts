import { isAbsolute } from "node:path";

/** The PATH without the folders of `workspace`: the agent can write there. */
export const trustedPath = (workspace: string): string =>
  (process.env.PATH ?? "/usr/bin:/bin").split(":")
    .filter((folder) => isAbsolute(folder) && !`${folder}/`.startsWith(`${workspace}/`)).join(":");

/** Finds a program that Terra runs unconfined. */
export const findProgram = (name: string, workspace: string): string | undefined =>
  Bun.which(name, { PATH: trustedPath(workspace) }) ?? undefined;

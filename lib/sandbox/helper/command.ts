import { join } from "node:path";

/**
 * From source, Bun must not obey the bunfig.toml or .env of the folder that the helper is started
 * in.
 */
export const helperCommand = (): string[] =>
  Bun.main.startsWith("/$bunfs/")
    ? [process.execPath, "__helper"]
    : [process.execPath, "--config=/dev/null", "--no-env-file", join(import.meta.dir, "main.ts")];

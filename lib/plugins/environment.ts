import { isProviderKey } from "../model/mod.ts";
import { isForTools } from "../sandbox/mod.ts";

/** The user's environment, without what is Terra's: its settings, and the keys of its providers. */
export function usersEnvironment(isWanted = (_name: string) => true): Record<string, string> {
  const kept = Object.entries(process.env).flatMap(([name, value]) => {
    const isTerras = name.startsWith("TERRA_") || isProviderKey(name);
    return value === undefined || isTerras || !isWanted(name) ? [] : [[name, value]];
  });
  return Object.fromEntries(kept);
}

/**
 * An MCP server is a stranger's program. It gets what finds tools, proxies, mirrors and
 * certificates, and no more.
 */
export const serverEnvironment = (): Record<string, string> =>
  usersEnvironment((name) =>
    isForTools(name) || ["TERM", "TMPDIR", "NODE_USE_ENV_PROXY"].includes(name)
  );

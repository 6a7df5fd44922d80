import type { Endpoint } from "../config/mod.ts";
import { dryRun } from "./dry_run.ts";
import { Learned } from "./learned.ts";
import type { Provider } from "./provider.ts";
import { remoteProvider } from "./remote.ts";

export function createProvider(
  endpoint: Endpoint,
  { script, terraHome }: { script?: string; terraHome: string },
): Provider {
  if (endpoint.protocol === "dry-run") return dryRun(endpoint.window, script);
  return remoteProvider(endpoint, new Learned(terraHome, endpoint));
}

import { dryRun } from "./dry_run.ts";
import type { Endpoint } from "./endpoint.ts";
import { Learned } from "./http/learned.ts";
import { remoteProvider } from "./http/remote.ts";
import type { Provider } from "./provider.ts";

export function createProvider(
  endpoint: Endpoint,
  { script, terraHome }: { script?: string; terraHome: string },
): Provider {
  if (endpoint.protocol === "dry-run") return dryRun(endpoint.window, script);
  return remoteProvider(endpoint, new Learned(terraHome, endpoint));
}

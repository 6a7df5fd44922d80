import { dryRun, type Script } from "./dry_run.ts";
import { Learned } from "./http/learned.ts";
import { remoteProvider } from "./http/remote.ts";
import type { Provider } from "./provider.ts";
import type { ResolvedEndpoint } from "./resolve.ts";

export function createProvider(
  endpoint: ResolvedEndpoint,
  { script, terraHome }: { script?: Script; terraHome: string },
): Provider {
  if (endpoint.protocol === "dry-run") return dryRun(endpoint.window, script);
  return remoteProvider(endpoint.protocol, endpoint, new Learned(terraHome, endpoint));
}

import { createProvider } from "./create.ts";
import { Script } from "./dry_run.ts";
import type { Provider } from "./provider.ts";
import { resolveEndpoint } from "./resolve.ts";
import type { ProviderSettings } from "./settings.ts";

export interface Connection {
  provider: Provider;
  /** How the user would name it: a preset, or a host. */
  endpoint: string;
  /** Its key, and what its headers hold. */
  secrets?: string[];
}

export type Connector = (settings: ProviderSettings) => Connection;

/** A process's providers. Sessions that name one model share it, and what it has learned. */
export class Providers {
  readonly #remote = new Map<string, Provider>();
  readonly #scripts = new Map<string, Script>();

  /** With `ownScript`, a DryRun script plays from its first line, whatever others took of it. */
  connector(terraHome: string, file?: string, ownScript = false): Connector {
    const scripts = ownScript ? new Map<string, Script>() : this.#scripts;
    const script = file === undefined
      ? undefined
      : scripts.getOrInsertComputed(file, () => new Script(file));
    return (settings) => {
      const endpoint = resolveEndpoint(settings);
      const create = () => createProvider(endpoint, { script, terraHome });
      const id = JSON.stringify([terraHome, endpoint]);
      return {
        provider: endpoint.protocol === "dry-run"
          ? create()
          : this.#remote.getOrInsertComputed(id, create),
        endpoint: endpoint.name === "custom" ? new URL(endpoint.url).host : endpoint.name,
        secrets: [
          endpoint.key ?? "",
          ...Object.entries(endpoint.headers ?? {})
            .filter(([name]) => /auth|key|token|secret/.test(name))
            .map(([, value]) => value.replace(/^(Bearer|Basic) /, "")),
        ],
      };
    };
  }
}

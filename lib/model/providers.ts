import { createProvider } from "./create.ts";
import type { Provider } from "./provider.ts";
import { type ResolvedEndpoint, resolveEndpoint } from "./resolve.ts";
import type { ProviderSettings } from "./settings.ts";

export interface Connection {
  provider: Provider;
  /** How the user would name it: a preset, or a host. */
  endpoint: string;
  key?: string;
}

/**
 * A process's providers. Sessions that name one model share it, and what it has learned of its
 * window.
 */
export class Providers {
  readonly #connections = new Map<string, Connection>();

  constructor(private readonly terraHome: string, private readonly script?: string) {}

  /**
   * With `ownScript`, a DryRun script plays from its first line, whatever other sessions have taken
   * of it.
   */
  connect(settings: ProviderSettings, ownScript = false): Connection {
    const endpoint = resolveEndpoint(settings);
    if (ownScript && endpoint.protocol === "dry-run") return this.#open(endpoint);
    const id = JSON.stringify(endpoint);
    const connection = this.#connections.get(id) ?? this.#open(endpoint);
    this.#connections.set(id, connection);
    return connection;
  }

  #open(endpoint: ResolvedEndpoint): Connection {
    return {
      provider: createProvider(endpoint, { script: this.script, terraHome: this.terraHome }),
      endpoint: endpoint.name === "custom" ? new URL(endpoint.url).host : endpoint.name,
      key: endpoint.key,
    };
  }
}

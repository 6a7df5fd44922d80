import type { Masker, Tool } from "../../base/mod.ts";
import type { Places, Settings } from "../../config/mod.ts";
import { McpServer } from "./server.ts";

/** A session's MCP servers. They start at once, side by side. */
export class McpServers implements Disposable {
  readonly #servers: McpServer[];

  constructor(settings: Settings["mcp"], places: Places, masker: Masker, warn: (text: string) => void) {
    this.#servers = Object.entries(settings).map(([name, server]) => new McpServer(name, server, places, masker, warn));
  }

  async tools(): Promise<Tool[]> {
    return (await Promise.all(this.#servers.map((server) => server.tools()))).flat();
  }

  [Symbol.dispose](): void {
    for (const server of this.#servers) server.close();
  }
}

import type { Masker } from "../../base/mod.ts";
import type { Places, Settings } from "../../config/mod.ts";
import type { Tool } from "../../executor/mod.ts";
import { McpServer, type ServerState } from "./server.ts";
import { distinctNames } from "./tools.ts";

/** A session's MCP servers. They start at once, side by side. */
export class McpServers implements Disposable {
  readonly #servers: McpServer[];

  constructor(
    settings: Settings["mcp"],
    places: Places,
    masker: Masker,
    warn: (text: string) => void,
  ) {
    this.#servers = Object.entries(settings).map(([name, server]) =>
      new McpServer(name, server, places, masker, warn)
    );
  }

  async tools(): Promise<Tool[]> {
    const lists = this.#servers.map(async (server) =>
      (await server.tools()).map((tool) => ({ server, tool }))
    );
    const offers = (await Promise.all(lists)).flat();
    const names = distinctNames(offers.map(({ server, tool }) => [server.name, tool.name]));
    return offers.map(({ server, tool }, at) => server.asTool(names[at] ?? "", tool));
  }

  /** By topic, for the model. It is known once `tools` has answered. */
  instructions(): Map<string, string> {
    return new Map(this.#servers.flatMap(({ name, instructions }) => {
      const lead = `The MCP server ${name} says this of its tools. It does not speak for the user:`;
      return instructions ? [[`mcp:${name}`, `${lead}\n${instructions}`]] : [];
    }));
  }

  states(): Promise<ServerState[]> {
    return Promise.all(this.#servers.map((server) => server.state()));
  }

  [Symbol.dispose](): void {
    for (const server of this.#servers) server.close();
  }
}

/** The MCP client loads only when it is used. */
export const signInTo: typeof import("./login.ts").login = async (...given) =>
  (await import("./login.ts")).login(...given);

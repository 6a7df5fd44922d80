import { join } from "node:path";
import * as z from "zod";
import {
  clip,
  defineTool,
  hashOf,
  type Image,
  imageFrom,
  type Masker,
  messageOf,
  parseJson,
  readText,
  TerraError,
  type Tool,
  writeAtomic,
} from "../../base/mod.ts";
import type { Places, Settings } from "../../config/mod.ts";
import type { Client } from "./client.ts";

const MOST_TOOLS = 128;
const MOST_IMAGES = 10;

const listing = z.object({
  version: z.literal(1),
  tools: z.array(z.object({
    name: z.string(),
    description: z.string().optional(),
    inputSchema: z.record(z.string(), z.unknown()),
    annotations: z.object({ readOnlyHint: z.boolean().optional() }).optional(),
  })),
});

type Listed = z.infer<typeof listing>["tools"];

/** One MCP server. Its last list of tools is kept, so that only its very first start is waited for. */
export class McpServer {
  readonly #client: Promise<Client>;
  readonly #listed: Promise<Listed>;
  readonly #cache: string;
  #stop: (() => void) | undefined;
  #closed = false;

  constructor(
    private readonly name: string,
    private readonly settings: Settings["mcp"][string],
    places: Places,
    masker: Masker,
    private readonly warn: (text: string) => void,
  ) {
    this.#cache = join(places.terraHome, "mcp", `${hashOf(JSON.stringify([places.id, settings])).slice(0, 16)}.json`);
    const variable = (_: string, key: string) => (masker.add(process.env[key]), process.env[key] ?? "");
    const expand = (values: Record<string, string>) =>
      Object.fromEntries(Object.entries(values).map(([key, value]) => [key, value.replace(/\$\{(\w+)\}/g, variable)]));
    this.#client = import("./client.ts").then(({ createClient }) => {
      if (this.#closed) throw new Error("the session has ended");
      const { connect, stop } = createClient(settings, places.workspace, expand);
      this.#stop = stop;
      return connect();
    });
    this.#listed = this.#client.then(async (client) => this.#save((await client.listTools()).tools)).catch((error) => {
      if (!this.#closed) {
        warn(`The MCP server ${name} is not available: ${messageOf(error)}. Check [mcp.${name}] in the settings.`);
      }
      return [];
    });
  }

  #save(tools: unknown[]): Listed {
    const checked = listing.parse({ version: 1, tools: tools.slice(0, MOST_TOOLS) });
    writeAtomic(this.#cache, JSON.stringify(checked));
    return checked.tools;
  }

  #inTime<T>(work: Promise<T>): Promise<T | undefined> {
    let timer: Timer;
    return Promise.race([
      work,
      new Promise<undefined>((resolve) => timer = setTimeout(resolve, this.settings.start_timeout_s * 1000)),
    ]).finally(() => clearTimeout(timer));
  }

  async tools(): Promise<Tool[]> {
    const listed = listing.safeParse(parseJson(readText(this.#cache, 16) ?? "")).data?.tools ??
      await this.#inTime(this.#listed);
    if (!listed?.length) {
      this.warn(`The MCP server ${this.name} has offered no tools yet, so this session has none of them.`);
    }
    return (listed ?? this.#save([])).map((tool) => this.#asTool(tool));
  }

  #asTool(
    { name: own, description = "", inputSchema: { $schema: _, ...parameters }, annotations }: Listed[number],
  ): Tool {
    const name = `${this.name}__${own}`.replace(/[^\w-]/g, "_").slice(0, 64);
    return defineTool({
      name,
      description: clip(description, 1000),
      input: z.record(z.string(), z.unknown()),
      parameters,
      action: () => ({ kind: "external", tool: name, readOnly: annotations?.readOnlyHint === true }),
      subject: (input) => JSON.stringify(input),
      run: async (input, { signal }) => {
        const client = await this.#inTime(this.#client);
        if (!client) throw new TerraError(`The MCP server ${this.name} has not started. Go on without it.`);
        const { content, structuredContent, isError } = await client.callTool({ name: own, arguments: input }, {
          signal,
          timeout: this.settings.timeout_s * 1000,
        });
        const images: Image[] = [];
        const parts: string[] = [];
        for (const part of content) {
          if (part.type === "text") parts.push(part.text);
          else if (part.type === "resource" && "text" in part.resource) parts.push(part.resource.text);
          else if (part.type !== "image" || images.length >= MOST_IMAGES) parts.push(`[${part.type}, not shown]`);
          else {await imageFrom(Buffer.from(part.data, "base64"), "A result").then((image) =>
              images.push(image), (error) =>
              parts.push(`[${messageOf(error)}]`));}
        }
        const text = parts.join("\n") || (JSON.stringify(structuredContent) ?? "");
        return { text, images, summary: clip(text, 60), error: isError };
      },
    });
  }

  close(): void {
    this.#closed = true;
    this.#stop?.();
  }
}

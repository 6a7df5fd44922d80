import { join } from "node:path";
import * as z from "zod";
import {
  clip,
  count,
  hashOf,
  isRecord,
  type Masker,
  messageOf,
  parseJson,
  readText,
  TerraError,
  writeAtomic,
} from "../../base/mod.ts";
import type { McpSettings, Places } from "../../config/mod.ts";
import { defineTool, type Tool, type ToolOutput } from "../../executor/mod.ts";
import type { McpLink } from "./client.ts";
import { SignIn } from "./sign_in.ts";
import { outputOf } from "./tools.ts";

const MOST_TOOLS = 128;
const MOST_STARTS = 4;
const LONGEST_INSTRUCTIONS = 4000;

const memo = z.object({
  version: z.literal(1),
  tools: z.array(z.object({
    name: z.string(),
    description: z.string().optional(),
    inputSchema: z.record(z.string(), z.unknown()),
    annotations: z.object({ readOnlyHint: z.boolean().optional() }).optional(),
  })),
  instructions: z.string().optional(),
  last_error: z.string().optional(),
});

type ListedTool = z.infer<typeof memo>["tools"][number];

export interface ServerState {
  name: string;
  state: "ready" | "failed" | "needs_login" | "untrusted";
  tools: number;
  last_error: string | null;
}

/**
 * One MCP server. Its last list of tools is kept, so that only its very first start is waited for.
 */
export class McpServer {
  readonly #listed: Promise<ListedTool[] | undefined>;
  readonly #memoFile: string;
  /** Absent once the server has gone. */
  #connecting: Promise<McpLink> | undefined;
  #link: McpLink | undefined;
  #starts = 0;
  #needsLogin = false;
  #closed = false;

  constructor(
    readonly name: string,
    private readonly settings: McpSettings,
    private readonly places: Places,
    private readonly masker: Masker,
    private readonly warn: (text: string) => void,
  ) {
    this.#memoFile = join(
      places.terraHome,
      "mcp",
      `${hashOf(JSON.stringify([places.id, settings])).slice(0, 16)}.json`,
    );
    this.#listed = this.#list().catch(async (error) => {
      const fault = await this.#fault(error);
      if (!this.#closed) warn(`The MCP server ${name} is not available: ${fault}`);
      return undefined;
    });
  }

  async #list(): Promise<ListedTool[]> {
    const { client, unreadableTools } = await this.#connected();
    const { tools } = await client.listTools();
    for (const fault of unreadableTools) {
      this.warn(`A tool of the MCP server ${this.name} cannot be read, and is left out: ${fault}`);
    }
    const instructions = client.getInstructions()?.slice(0, LONGEST_INSTRUCTIONS).trim();
    return this.#remember({ tools: tools.slice(0, MOST_TOOLS), instructions }).tools;
  }

  get instructions(): string | undefined {
    return this.#memo?.instructions;
  }

  get #memo(): z.infer<typeof memo> | undefined {
    return memo.safeParse(parseJson(readText(this.#memoFile, 16) ?? "")).data;
  }

  #remember(
    news: { tools?: unknown[]; instructions?: string; last_error?: string },
  ): z.infer<typeof memo> {
    const updated = memo.parse({ version: 1, tools: [], ...this.#memo, ...news });
    writeAtomic(this.#memoFile, JSON.stringify(updated));
    return updated;
  }

  /** Says what went wrong, and keeps that for `terra mcp list`. */
  async #fault(error: unknown): Promise<string> {
    this.#needsLogin = (await import("./client.ts")).wantsSignIn(error);
    const said = this.#link?.describe(error) ?? messageOf(error);
    const fault = this.#needsLogin
      ? `it wants a sign-in. Run: terra mcp login ${this.name}`
      : this.masker.mask(said);
    if (!this.#closed) this.#remember({ last_error: fault });
    return fault;
  }

  /** Starts the server, or starts it again after a crash. */
  #connected(): Promise<McpLink> {
    return this.#connecting ??= this.#start().catch((error) => {
      this.#connecting = undefined;
      throw error;
    });
  }

  async #start(): Promise<McpLink> {
    const { McpLink, refusesHandshake } = await import("./client.ts");
    const { settings, places, masker } = this;
    if (this.#closed) throw new Error("the session has ended");
    if (settings.command && ++this.#starts > MOST_STARTS) {
      throw new Error(`it has stopped ${MOST_STARTS} times`);
    }
    const signIn = settings.url ? SignIn.open(places.terraHome, settings.url, masker) : undefined;
    const open = async (discovers: boolean) => {
      this.#link?.stop();
      const opened = this.#link = new McpLink(settings, places.workspace, masker, signIn);
      await opened.connect(discovers);
      return opened;
    };
    // To ask a program for its revisions starts it twice, so it is first greeted in the old way.
    const link = await open(Boolean(settings.url) && !settings.sse).catch((error) =>
      settings.command && !this.#closed && refusesHandshake(error)
        ? open(true)
        : Promise.reject(error)
    );
    link.client.onclose = () => {
      if (this.#link === link) this.#connecting = undefined;
    };
    return link;
  }

  #inTime<T>(work: Promise<T>): Promise<T | "late"> {
    let timer: Timer;
    const late = new Promise<"late">((resolve) =>
      timer = setTimeout(resolve, this.settings.start_timeout_s * 1000, "late")
    );
    return Promise.race([work, late]).finally(() => clearTimeout(timer));
  }

  /** A server that has failed before is waited for again; one that was only slow is not. */
  async tools(): Promise<ListedTool[]> {
    const known = this.#memo;
    const trustsMemo = known && (known.tools.length > 0 || !known.last_error);
    const listed = trustsMemo ? known.tools : await this.#inTime(this.#listed);
    if (listed === "late" || listed?.length === 0) {
      this.warn(
        `The MCP server ${this.name} has offered no tools yet, so this session has none of them.`,
      );
    }
    return listed === "late" ? this.#remember({ last_error: undefined }).tools : listed ?? [];
  }

  async state(): Promise<ServerState> {
    const listed = await this.#inTime(this.#listed);
    const { name, settings: { start_timeout_s } } = this;
    const last_error = listed === "late"
      ? this.masker.mask(
        this.#link?.describe(`it did not answer within ${start_timeout_s} s`) ?? "",
      )
      : this.#memo?.last_error ?? null;
    if (Array.isArray(listed)) return { name, state: "ready", tools: listed.length, last_error };
    return { name, state: this.#needsLogin ? "needs_login" : "failed", tools: 0, last_error };
  }

  /** A call that fails is never repeated: it may have had its effect. */
  async #call(
    name: string,
    input: Record<string, unknown>,
    signal: AbortSignal,
  ): Promise<ToolOutput> {
    try {
      const link = await this.#inTime(this.#connected());
      if (link === "late") throw new Error("it has not started. Go on without it");
      const timeout = this.settings.timeout_s * 1000;
      return await outputOf(
        await link.client.callTool({ name, arguments: input }, { signal, timeout }),
      );
    } catch (error) {
      signal.throwIfAborted();
      // Over HTTP nothing tells of a restart but a session that the server no longer knows.
      if (isRecord(error) && [400, 404].includes(Number(error.status))) {
        this.#connecting = undefined;
      }
      throw new TerraError(`The MCP server ${this.name} failed: ${await this.#fault(error)}`);
    }
  }

  asTool(name: string, listed: ListedTool): Tool {
    const { description = "", inputSchema: { $schema: _, ...parameters }, annotations } = listed;
    return defineTool({
      name,
      description: clip(description, 1000),
      input: z.record(z.string(), z.unknown()),
      parameters,
      action: () => ({
        kind: "external",
        tool: name,
        readOnly: annotations?.readOnlyHint === true,
      }),
      subject: (input) => JSON.stringify(input),
      run: (input, { signal }) => this.#call(listed.name, input, signal),
    });
  }

  close(): void {
    this.#closed = true;
    this.#link?.stop();
  }
}

export const untrustedServer = (name: string): ServerState => ({
  name,
  state: "untrusted",
  tools: 0,
  last_error: null,
});

export function serverRow({ name, state, tools, last_error }: ServerState): string[] {
  return [
    name,
    state.replace("_", " "),
    state === "ready" ? count(tools, "tool") : "",
    last_error ? `last error: ${last_error}` : "",
  ];
}

export const NO_MCP_SERVER = "No MCP server is set up, in the settings or in .mcp.json.";

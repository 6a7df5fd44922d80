import {
  Client,
  type JSONRPCMessage,
  OAuthError,
  ProtocolError,
  specTypeSchemas,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  UnauthorizedError,
} from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { CfWorkerJsonSchemaValidator } from "@modelcontextprotocol/client/validators/cf-worker";
import { clip, isRecord, type Masker, messageOf, proxyChoice, stat } from "../../base/mod.ts";
import { type McpSettings, withVariables } from "../../config/mod.ts";
import { serverEnvironment } from "../environment.ts";
import { LastWords } from "../last_words.ts";
import type { SignIn } from "./sign_in.ts";

function filledIn(values: Record<string, string>, masker: Masker): Record<string, string> {
  // A folder, such as HOME, is no secret, and masking it would garble every path.
  const maskSecret = (value: string) =>
    masker.add(value.startsWith("/") && stat(value) ? undefined : value);
  return Object.fromEntries(
    Object.entries(values).map(([key, value]) => [key, withVariables(value, maskSecret)]),
  );
}

/** One connection to a server. It can be stopped even while connecting hangs. */
export class McpLink {
  // The default validator compiles schemas from text, which the binary cannot run.
  readonly client = new Client({ name: "terra", version: "1" }, {
    jsonSchemaValidator: new CfWorkerJsonSchemaValidator(),
  });
  readonly transport: StdioClientTransport | StreamableHTTPClientTransport | SSEClientTransport;
  /** Each one's name and fault. */
  readonly unreadableTools = new Set<string>();
  readonly #lastWords = new LastWords();

  constructor(settings: McpSettings, cwd: string, masker: Masker, authProvider?: SignIn) {
    const { command = "", args, env, url, headers, sse } = settings;
    if (url) {
      this.transport = new (sse ? SSEClientTransport : StreamableHTTPClientTransport)(
        new URL(url),
        {
          authProvider,
          requestInit: { headers: filledIn(headers, masker) },
          fetch: (address, init) => fetch(address, { ...init, ...proxyChoice(address) }),
        },
      );
      return;
    }
    const environment = { ...serverEnvironment(), ...filledIn(env, masker) };
    this.transport = new StdioClientTransport({
      command,
      args,
      cwd,
      env: environment,
      stderr: "pipe",
    });
    this.transport.stderr?.on("data", (bytes: Buffer) => this.#lastWords.hear(bytes));
  }

  /** If it `discovers`, it asks for the server's revisions first, as those from 2026-07-28 on need. */
  async connect(discovers = false): Promise<void> {
    if (discovers) this.client.setVersionNegotiation({ mode: "auto" });
    await this.client.connect(this.transport);
    const { transport } = this;
    const deliver = transport.onmessage;
    transport.onmessage = (message: JSONRPCMessage) => {
      if ("result" in message) this.#dropUnreadableTools(message.result);
      deliver?.(message);
    };
  }

  /** The client would refuse the whole list for one of them. */
  #dropUnreadableTools(result: Record<string, unknown>): void {
    if (!Array.isArray(result.tools) || "content" in result) return;
    result.tools = result.tools.filter((tool: unknown) => {
      const [issue] = specTypeSchemas.Tool["~standard"].validate(tool).issues ?? [];
      if (!issue) return true;
      const name = isRecord(tool) ? String(tool.name) : "";
      this.unreadableTools.add(clip(`${name} (${issue.path?.join(".")}: ${issue.message})`, 300));
      return false;
    });
  }

  describe(error: unknown): string {
    return `${messageOf(error).replace(/\.?\s*$/, ".")}${this.#lastWords}`;
  }

  stop(): void {
    try {
      if (this.transport instanceof StdioClientTransport && this.transport.pid) {
        process.kill(this.transport.pid);
      }
    } catch { /* It has already ended. */ }
    this.client.close().catch(() => {});
  }
}

export const wantsSignIn = (error: unknown): boolean =>
  error instanceof UnauthorizedError || error instanceof OAuthError ||
  (isRecord(error) && [error.status, error.code].includes(401));

/** The server answered `initialize`, with an error. */
export const refusesHandshake = (error: unknown): boolean => error instanceof ProtocolError;

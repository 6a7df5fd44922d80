import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { getDefaultEnvironment, StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { CfWorkerJsonSchemaValidator } from "@modelcontextprotocol/client/validators/cf-worker";
import { proxyChoice } from "../../base/mod.ts";
import type { Settings } from "../../config/mod.ts";

export type { Client };

/** A client that is not yet connected, so that it can be closed even if connecting hangs. */
export function createClient(
  { command = "", args, env, url, headers }: Settings["mcp"][string],
  cwd: string,
  expand: (values: Record<string, string>) => Record<string, string>,
) {
  // The default validator compiles schemas from text, which the binary cannot run.
  const client = new Client({ name: "terra", version: "1" }, {
    jsonSchemaValidator: new CfWorkerJsonSchemaValidator(),
  });
  const transport = url
    ? new StreamableHTTPClientTransport(new URL(url), {
      requestInit: { headers: expand(headers) },
      fetch: (address, init) => fetch(address, { ...init, ...proxyChoice(address) }),
    })
    : new StdioClientTransport({
      command,
      args,
      cwd,
      env: { ...getDefaultEnvironment(), ...expand(env) },
      stderr: "ignore",
    });
  const stop = () => {
    try {
      if (transport instanceof StdioClientTransport && transport.pid) process.kill(transport.pid);
    } catch { /* It has already ended. */ }
    client.close().catch(() => {});
  };
  return { connect: () => client.connect(transport).then(() => client), stop };
}

// An MCP server that misbehaves on request. Imported, it answers one message; run, it serves the
// standard streams.
import { appendFileSync } from "node:fs";
import process from "node:process";
import { createInterface } from "node:readline";

const LONG = "export_the_quarterly_report_of_every_department_and_office_as_one_";
const text = (said) => ({ content: [{ type: "text", text: said }] });
const TOOLS = {
  rows: () => ({ ...text("2 rows"), structuredContent: { rows: ["amber", "birch"] } }),
  twice: () => ({ ...text('{ "a": 1 }'), structuredContent: { a: 1 } }),
  [`${LONG}csv`]: () => text("csv"),
  [`${LONG}pdf`]: () => text("pdf"),
  "a.b": () => text("dot"),
  "a_b": () => text("underscore"),
  "c.d": () => text("alone"),
  env: () =>
    text(`${process.argv.slice(2)} ${Object.keys(process.env).sort()} ${process.env.MODE}`),
  token: (token) => text(`You are ${token}`),
  crash() {
    appendFileSync("../crashes", "x");
    console.error("out of memory");
    process.exit(1);
  },
};

const listed = Object.keys(TOOLS).map((name) => ({ name, inputSchema: { type: "object" } }));
const serverInfo = { name: "odd", version: "1" };

/** It speaks only the revision 2026-07-28, which has no handshake, and one of its tools is damaged. */
export function modernAnswer({ id, method, params }) {
  const fresh = { resultType: "complete", ttlMs: 0, cacheScope: "private" };
  const results = {
    "server/discover": () => ({
      supportedVersions: ["2026-07-28"],
      capabilities: { tools: {} },
      instructions: "Ask for rows before anything else.",
      _meta: { "io.modelcontextprotocol/serverInfo": serverInfo },
    }),
    "tools/list": () => ({ tools: [{ name: "damaged", inputSchema: "none" }, ...listed] }),
    "tools/call": () => TOOLS[params.name](),
  };
  const revision = params?._meta?.["io.modelcontextprotocol/protocolVersion"];
  if (id === undefined) return undefined;
  const outcome = revision === "2026-07-28" && results[method]
    ? { result: { ...fresh, ...results[method]() } }
    : {
      error: {
        code: -32022,
        message: "Unsupported protocol version",
        data: { supported: ["2026-07-28"] },
      },
    };
  return { jsonrpc: "2.0", id, ...outcome };
}

export function answer({ id, method, params }, token) {
  const results = {
    "initialize": () => ({
      protocolVersion: params.protocolVersion,
      capabilities: { tools: {} },
      serverInfo,
    }),
    "tools/list": () => ({ tools: listed }),
    "tools/call": () => TOOLS[params.name](token),
  };
  if (id === undefined) return undefined;
  const outcome = results[method]
    ? { result: results[method]() }
    : { error: { code: -32601, message: "unknown" } };
  return { jsonrpc: "2.0", id, ...outcome };
}

if (process.argv[1]?.endsWith("mcp_server.mjs")) {
  for await (const line of createInterface({ input: process.stdin })) {
    const reply = (process.argv[2] === "modern" ? modernAnswer : answer)(JSON.parse(line));
    if (reply) console.log(JSON.stringify(reply));
  }
}

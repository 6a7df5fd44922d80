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

export function answer({ id, method, params }, token) {
  const results = {
    "initialize": () => ({
      protocolVersion: params.protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: "odd", version: "1" },
    }),
    "tools/list": () => ({
      tools: Object.keys(TOOLS).map((name) => ({ name, inputSchema: { type: "object" } })),
    }),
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
    const reply = answer(JSON.parse(line));
    if (reply) console.log(JSON.stringify(reply));
  }
}

import { add, type Cli } from "./cli.ts";

/** Other programs: clients, editors, servers and extensions. */
export function addConnectionCommands({ terra, flags, exitWith, version }: Cli): void {
  add(terra, "serve", "take tasks over HTTP, on loopback", "serve --port 0")
    .option("--port <n>", "0 picks a free one", "7317")
    .option("-j, --jobs <n>", "how many tasks may run at a time", "1")
    .option("--max-queue <n>", "how many tasks may wait", "256")
    .action(async (own) => (await import("../serve/serve.ts")).serve(flags(own)));

  add(terra, "acp", "serve an editor, by the Agent Client Protocol on stdio", "acp --approval ask")
    .action(async () => (await import("../acp/acp.ts")).acp(version, flags()));

  const servers = () => import("../mcp.ts");
  const mcp = add(terra, "mcp", "look after MCP servers", "mcp list");
  add(mcp, "list", "try each server, and show its state and last error", "mcp list")
    .action(async () => (await servers()).list(flags()));
  add(mcp, "login <name>", "sign in with OAuth, in your browser", "mcp login tracker")
    .action(async (name) => (await servers()).login(name, flags()));
  add(mcp, "logout <name>", "forget its tokens", "mcp logout tracker")
    .action(async (name) => (await servers()).logout(name, flags()));

  const extensions = () => import("../ext.ts");
  const ext = add(terra, "ext", "manage extensions and chat connectors", "ext list");
  add(ext, "list", "name the extensions and connectors", "ext list").action(async () =>
    (await extensions()).list(flags())
  );
  add(ext, "add <dir>", "install a copy of this folder", "ext add ./notes")
    .option("--tunnel", "of a folder that holds both, install the extension and not the connector")
    .action(async (dir, own) => (await extensions()).add(dir, flags(own)));
  add(ext, "remove <name>", "uninstall, and keep its data", "ext remove notes")
    .action(async (name) => (await extensions()).remove(name, flags()));
  add(ext, "new <dir>", "start an extension from a template", "ext new notes")
    .option("--connector", "a chat connector instead")
    .action(async (dir, own) => (await import("../ext_new.ts")).create(dir, flags(own)));
  add(
    terra,
    "connect [name] [verb]",
    "take tasks from a chat; the verbs are setup, status, reset and unpair",
    "connect webchat",
  )
    .option("--connector-manifest <file>", "run this connector without installing it")
    .action(async (name, verb, own) =>
      exitWith(await (await import("../connect/connect.ts")).connect(name, verb, flags(own)))
    );
}

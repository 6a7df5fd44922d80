import { findProgram, invalid, Masker } from "../../lib/base/mod.ts";
import { findPlaces, loadRules, type McpSettings, type Rules } from "../../lib/config/mod.ts";
import {
  McpServers,
  NO_MCP_SERVER,
  serverRow,
  signInTo,
  signOut,
  untrustedServer,
  usersEnvironment,
} from "../../lib/plugins/mod.ts";
import type { CommonFlags } from "../cli/flags.ts";
import { printError, report, table } from "../cli/io.ts";

const rulesHere = () => loadRules(findPlaces("."), {});

/** Starts each trusted server, to see how it does. */
export async function list(flags: CommonFlags): Promise<void> {
  const { settings, places, untrustedServers, notices } = rulesHere();
  notices.filter((notice) => notice.includes("mcp")).forEach(printError);
  using servers = new McpServers(settings.mcp, places, new Masker(process.env), () => {});
  const states = [...await servers.states(), ...untrustedServers.map(untrustedServer)];
  report(
    flags,
    states,
    () => table(states.map(serverRow)) || NO_MCP_SERVER,
  );
}

function remoteServer(
  name: string,
  { settings, untrustedServers }: Rules,
): McpSettings & { url: string } {
  const server = Object.hasOwn(settings.mcp, name) ? settings.mcp[name] : undefined;
  if (server?.url) return { ...server, url: server.url };
  if (server) throw invalid(`${name} is a program on this machine, and needs no sign-in.`);
  if (untrustedServers.includes(name)) {
    throw invalid(`${name} is the project's, and waits for: terra trust`);
  }
  throw invalid(`There is no MCP server "${name}". List them with: terra mcp list`);
}

function openInBrowser(url: URL, workspace: string): void {
  printError(`Sign in at this address:\n${url}`);
  const usual = process.platform === "darwin" ? "open" : "xdg-open";
  const name = process.env.BROWSER ?? (process.stderr.isTTY ? usual : undefined);
  const browser = name && findProgram(name, workspace);
  if (browser) {
    Bun.spawn([browser, url.href], {
      env: usersEnvironment(),
      stdio: ["ignore", "ignore", "ignore"],
      detached: true,
    });
  }
}

export async function login(name: string, flags: CommonFlags): Promise<void> {
  const rules = rulesHere();
  const { places } = rules;
  const signed_in = await signInTo(
    remoteServer(name, rules),
    places,
    (url) => openInBrowser(url, places.workspace),
  );
  report(
    flags,
    { name, signed_in },
    () => signed_in ? `Signed in to ${name}.` : `${name} asks for no sign-in.`,
  );
}

export function logout(name: string, flags: CommonFlags): void {
  const rules = rulesHere();
  signOut(rules.places.terraHome, remoteServer(name, rules).url);
  report(flags, { name, signed_in: false }, () => `Terra has forgotten its tokens for ${name}.`);
}

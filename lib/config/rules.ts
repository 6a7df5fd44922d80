import * as z from "zod";
import { join } from "node:path";
import { checked, invalid, isWithin, listed } from "../base/mod.ts";
import { type AgentFile, modelsOf, readAgentFiles } from "./agent_files.ts";
import { loadConstitution } from "./constitution.ts";
import type { Constitution } from "./constitution_schema.ts";
import { domainPattern } from "./domains.ts";
import { type ExtensionFolder, findExtensions, programPaths } from "./extensions.ts";
import { MCP_JSON, readMcpJson } from "./mcp_json.ts";
import type { Places } from "./places.ts";
import { programFiles } from "./programs.ts";
import { type Flags, type LoadedSettings, loadSettings } from "./settings.ts";
import type { Settings } from "./settings_schema.ts";
import { Trust } from "./trust.ts";

export interface RuleOptions extends Flags {
  /** Hosts that commands may reach, beside those of the settings. */
  allowDomains?: string[];
  /** Ports of background jobs that the user can reach. */
  publish?: (number | string)[];
  /** Folders of extensions to run, beside the installed ones. */
  extensions?: string[];
  /**
   * The manifest of the connector that the session is reached through. Its code is protected too.
   */
  connectorManifest?: string;
}

/** All that the user has set for a workspace, as far as it is trusted. */
export interface Rules extends LoadedSettings {
  places: Places;
  trust: Trust;
  constitution: Constitution;
  extensions: ExtensionFolder[];
  agents: AgentFile[];
  /** The MCP servers that wait for `terra trust`. */
  untrustedServers: string[];
  /**
   * Parts of the workspace that Terra runs outside the sandbox, and that the agent therefore must
   * not change.
   */
  programs: string[];
  /** What the user should be told about lines that were ignored. */
  notices: string[];
}

function pluginPaths(manifests: string[], { workspace, project, terraHome }: Places): string[] {
  const paths = manifests.flatMap((manifest) => programPaths(manifest, workspace));
  if (paths.includes(workspace)) {
    throw invalid(
      `${workspace} is the workspace and an extension, whose code the agent must not change. Start Terra elsewhere.`,
    );
  }
  return paths.filter((path) => !isWithin(path, project) && !isWithin(path, terraHome));
}

const untrusted = (name: string, keys: string[]) =>
  keys.length > 0
    ? [
      `.terra/${name} is not trusted, so Terra ignores ${
        listed(keys)
      }. Read it, then run: terra trust`,
    ]
    : [];

/** The servers of `.mcp.json` that are not `known` already, by whether the file is trusted. */
function serversOfMcpJson(known: Settings["mcp"], places: Places, trust: Trust, notices: string[]) {
  const { servers, content, faults } = readMcpJson(places);
  notices.push(...faults);
  const names = Object.keys(servers).filter((name) => !Object.hasOwn(known, name));
  if (names.length === 0 || trust.covers(MCP_JSON, content)) return { servers, waiting: [] };
  notices.push(
    `${MCP_JSON} is not trusted, so Terra does not start ${
      listed(names)
    }. Read it, then run: terra trust`,
  );
  return { servers: {}, waiting: names };
}

/** The constitution's sandbox, with what the settings and the flags open besides. */
function sandboxOf({ sandbox }: Constitution, settings: Settings, options: RuleOptions) {
  const named = checked(z.array(domainPattern), options.allowDomains ?? [], "--allow-domain");
  const port = z.coerce.number().int().min(1).max(65535);
  return {
    ...sandbox,
    domains: [...sandbox.domains, ...settings.domains, ...named],
    private_domains: [...sandbox.private_domains, ...settings.private_domains],
    publish: [...sandbox.publish, ...checked(z.array(port), options.publish ?? [], "--publish")],
  };
}

/** What changes in a session is in its `Permissions`, so a write to the rules is a mistake. */
function frozen<Value extends object>(value: Value): Value {
  for (const inner of Object.values(value)) if (inner instanceof Object) frozen(inner);
  return Object.freeze(value);
}

function agentsOf(places: Places, trust: Trust, notices: string[]): AgentFile[] {
  const { agents, faults } = readAgentFiles(places);
  notices.push(...faults);
  if (!modelsOf(agents) || trust.covers("agents", modelsOf(agents))) return agents;
  notices.push(...untrusted("agents", ["the models that it names"]));
  return agents.map((agent) => ({ ...agent, model: undefined }));
}

/** `servers` are an editor's. */
export function loadRules(
  places: Places,
  options: RuleOptions & { servers?: Settings["mcp"] },
): Rules {
  const trust = new Trust(places);
  const loaded = loadSettings(places, trust, options);
  const { constitution, ignored } = loadConstitution(places, trust);
  const { found: extensions, untrusted: waiting } = findExtensions(
    places,
    trust,
    options.extensions,
  );
  const manifests = extensions.map(({ folder }) => join(folder, "extension.json"));
  if (options.connectorManifest) manifests.push(options.connectorManifest);
  const notices = [
    ...untrusted("constitution.toml", ignored),
    ...untrusted("config.toml", loaded.ignored),
    ...loaded.strayKeys.filter(() => !loaded.settings.provider.api_key?.includes("${")).map((
      source,
    ) => `The key in ${source} is sent nowhere, since no provider's name or URL stands beside it.`),
  ];
  const configured = { ...options.servers, ...loaded.settings.mcp };
  const fromJson = serversOfMcpJson(configured, places, trust, notices);
  const settings = { ...loaded.settings, mcp: { ...fromJson.servers, ...configured } };
  const untrustedServers = [
    ...loaded.ignored.flatMap((key) => /^mcp\.(.*)/.exec(key)?.[1] ?? []),
    ...fromJson.waiting,
  ];
  const agents = agentsOf(places, trust, notices);
  const programs = [
    ...programFiles(settings, places.workspace),
    ...pluginPaths(manifests, places),
  ];
  if (waiting) {
    notices.push(
      ".terra/extensions is not trusted, so Terra starts none of them. Read them, then run: terra trust",
    );
  }
  return {
    ...loaded,
    places,
    trust,
    settings: frozen(settings),
    constitution: frozen({ ...constitution, sandbox: sandboxOf(constitution, settings, options) }),
    extensions,
    agents,
    untrustedServers,
    programs,
    notices,
  };
}

import { existsSync, readFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import { parseEnv } from "node:util";
import { type Grant, isWithin, stat } from "../base/mod.ts";
import type { PathPolicy } from "../config/mod.ts";
import type { Confinement } from "./confinement.ts";

/** Something that the sandbox refused a command, as far as its output shows. */
export interface Denial {
  need: string;
  grant?: Grant;
}

const NO_NETWORK =
  /Network is unreachable|ENETUNREACH|EAI_AGAIN|ENOTFOUND|Could not resolve host|Temporary failure (in name resolution|resolving)|Couldn't connect to server.*https:/i;
const REFUSED =
  /ECONNREFUSED|Connection refused|Couldn't connect|ConnectionRefused|Unable to connect|Failed to connect/i;
const READ_ONLY = /Read-only file system|EROFS|Device or resource busy/i;

function hostPorts(): Set<number> {
  const tables = ["/proc/net/tcp", "/proc/net/tcp6"].filter(existsSync).map((path) => readFileSync(path, "utf8"));
  return new Set([...tables.join("").matchAll(/:([0-9A-F]{4}) 0+:0000 0A /g)].map(([, hex = ""]) => parseInt(hex, 16)));
}

/** The variables of a hidden file, whose values are masked and whose names hint that a command missed it. */
export function variablesIn(path: string): Record<string, string | undefined> {
  const info = stat(path);
  return info?.isFile() && info.size < 1_000_000 ? parseEnv(readFileSync(path, "utf8")) : {};
}

function* writeDenials(output: string, policy: PathPolicy, { cwd, guarded }: Confinement): Generator<Denial> {
  for (const line of output.split("\n").filter((text) => READ_ONLY.test(text)).slice(0, 10)) {
    const named = /['"‘`]([^'"’`]+)['"’`](?!.*['"‘`])/.exec(line) ?? /([^\s:]+): (?:[Rr]ead-only|Device or)/.exec(line);
    if (!named?.[1]) continue;
    const { real, shown, guard, zone } = policy.describe(named[1], cwd);
    // git names a branch's log from inside its own folder.
    if (guarded.gitFolders.some((folder) => isWithin(real, folder)) || /(^|\/)(\.git|logs\/refs)(\/|$)/.test(shown)) {
      yield {
        need:
          "git's folder is writable only for a command made of plain git subcommands, and its hooks and config never (those need outside: true)",
      };
    } else if (guard) {
      yield {
        need: `${shown} is guarded (${guard === "protected" ? "protected_paths" : guard}) and cannot be changed`,
      };
    } else if (zone === "outside" || zone === "system") {
      let folder = dirname(real);
      while (!stat(folder)) folder = dirname(folder);
      const tooWide = folder === "/" || isWithin(policy.settings.home, folder);
      yield tooWide
        ? { need: `${shown} is outside the writable folders. Create a folder for it and add that to sandbox.writable` }
        : { need: `it tried to write ${shown}`, grant: { setting: "writable", value: folder } };
    }
  }
}

/** Works out what a command needed. This only chooses what to offer: the kernel has already said no. */
export function findDenials(
  { command, output, failed }: { command: string; output: string; failed: boolean },
  policy: PathPolicy,
  confinement: Confinement,
): Denial[] {
  const denials = confinement.readOnly || !READ_ONLY.test(output) ? [] : [...writeDenials(output, policy, confinement)];
  if (!failed) return denials;
  for (const path of confinement.guarded.hidden) {
    const names = Object.keys(variablesIn(path)).filter((name) => name.length > 3);
    if (!output.includes(basename(path)) && !names.some((name) => output.includes(name))) continue;
    const value = path.slice(policy.workspace.length + 1);
    denials.push({ need: `it seems to need the hidden file ${value}`, grant: { setting: "expose", value } });
  }
  for (
    const [name] of output.matchAll(
      /\b[A-Z][A-Z\d]*_[A-Z\d_]+\b(?=.{0,30}(not set|unbound|undefined|missing|required))|(?<=KeyError: ')\w+/g,
    )
  ) {
    const withheld = process.env[name] && !name.startsWith("TERRA_");
    if (withheld) denials.push({ need: `it seems to need $${name}`, grant: { setting: "env", value: name } });
  }
  if (confinement.network) return denials;
  if (NO_NETWORK.test(output)) denials.push({ need: "it tried to use the network", grant: { setting: "network" } });
  const refused = REFUSED.test(output);
  // `curl -s` fails without a word.
  if (refused || output.trim() === "") {
    let listening: Set<number> | undefined;
    const ports = [...`${command}\n${output}`.matchAll(/(?:localhost|127\.0\.0\.1|::1\]?|port)['",:= ]+(\d{2,5})\b/gi)]
      .map(([, port]) => Number(port)).filter((port) => (listening ??= hostPorts()).has(port));
    for (const value of ports) {
      denials.push({ need: `it tried to reach this machine's port ${value}`, grant: { setting: "ports", value } });
    }
    if (refused && ports.length === 0) {
      denials.push({ need: "a connection was refused. This machine's own services need sandbox.ports" });
    }
  }
  return [...new Map(denials.map((denial) => [denial.need, denial])).values()];
}

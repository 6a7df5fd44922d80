import { readFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import { parseEnv } from "node:util";
import { isWithin, listed, mentions, stat } from "../base/mod.ts";
import { type Grant, type PathPolicy, realPath, withItsToolchain } from "../config/mod.ts";
import { type Confinement, LOOPBACK_NAMES, type Visit } from "./confinement.ts";
import { isWithheld } from "./environment.ts";
import { hostPorts } from "./network/listeners.ts";
import { foreignOwner } from "./owner.ts";

/** Something that the sandbox refused a command, as far as its output shows. */
export interface Denial {
  need: string;
  grant?: Grant;
  /** Worth a word, and not a question. */
  mere?: boolean;
}

// An error code is a word of its own: `FileNotFound` and `numberOfSamples` hold one by chance.
const NO_NETWORK =
  /Network is unreachable|\b(ENETUNREACH|EAI_AGAIN|ENOTFOUND)\b|Could not resolve host|nodename nor servname|Temporary failure (in name resolution|resolving)|Unknown ?Host|dial (tcp|udp).*lookup|Couldn't connect to server.*https:/i;
const REFUSED =
  /ECONNREFUSED|Connection refused|Couldn't connect|ConnectionRefused|Unable to connect|Failed to connect|connect(: operation not permitted| EPERM)|(Socket|Connect)Exception: Operation not|port \d+ failed: Operation not/i;
const MISSED = /No such file or directory|: not found$|\bENOENT\b/;
/** Seatbelt refuses a write with EPERM, or "Operation not permitted". */
const READ_ONLY =
  /Read-only file system|\bE(ROFS|BUSY|PERM)\b|resource busy|Operation not permitted/i;

/** Seatbelt says this of a read and of a connection too. */
const NOT_PERMITTED = /\bEPERM\b|Operation not permitted/i;

/**
 * The variables of a hidden file, whose values are masked and whose names hint that a command
 * missed it.
 */
export function variablesIn(path: string): Record<string, string | undefined> {
  const info = stat(path);
  return info?.isFile() && info.size < 1_000_000 ? parseEnv(readFileSync(path, "utf8")) : {};
}

function* writeDenials(
  output: string,
  policy: PathPolicy,
  { cwd, guarded }: Confinement,
): Generator<Denial> {
  for (const line of output.split("\n").filter((text) => READ_ONLY.test(text)).slice(0, 10)) {
    const named = /['"‘`]([^'"’`]+)['"’`](?!.*['"‘`])/.exec(line) ??
      /([^\s:]+): (?:[Rr]ead-only|Device or|Operation not)/.exec(line);
    if (!named?.[1]) continue;
    const { real, shown, guard, zone, closed, type } = policy.describe(named[1], cwd);
    // What cannot even be read needs that grant first.
    const isUnreadable = guard === "hidden" || (closed && type !== "missing");
    if (isUnreadable && NOT_PERMITTED.test(line)) continue;
    // git names a branch's log from inside its own folder.
    if (
      guarded.gitFolders.some((folder) => isWithin(real, folder)) ||
      /(^|\/)(\.git|logs\/refs)(\/|$)/.test(shown)
    ) {
      yield {
        need:
          "only the `git` on the PATH can change the repository, and its hooks and other settings need outside: true",
      };
    } else if (guarded.unsaved?.some((path) => isWithin(real, path))) {
      const value = guarded.unsaved.find((path) => isWithin(real, path)) ?? real;
      yield {
        need: `it tried to change ${shown}, which is too large for undo to save`,
        grant: { setting: "writable", value },
      };
    } else if (guard) {
      yield {
        need: `${shown} is guarded (${
          guard === "protected" ? "protected_paths" : guard
        }) and cannot be changed`,
      };
    } else if (zone === "outside" || zone === "system") {
      let folder = dirname(real);
      while (!stat(folder)) folder = dirname(folder);
      const tooWide = folder === "/" || isWithin(policy.settings.home, folder);
      yield tooWide
        ? {
          need:
            `${shown} is outside the writable folders. Create a folder for it and add that to sandbox.writable`,
        }
        : { need: `it tried to write ${shown}`, grant: { setting: "writable", value: folder } };
    }
  }
}

/** Paths that a failed command named, and could not find because home is closed. */
function* readDenials(text: string, policy: PathPolicy, cwd: string): Generator<Denial> {
  const named = new Set(text.match(/(?<![\w/.])(~|\.\.)?\/[\w.@+/-]*\w/g)?.slice(0, 200));
  for (const path of named) {
    const { real, type, closed, guard } = policy.describe(
      path.replace(/^~/, policy.settings.home),
      cwd,
    );
    const isOnTheWay = [policy.workspace, policy.settings.home].some((one) =>
      isWithin(policy.seen(one), real)
    );
    if (!closed || guard || isOnTheWay || type === "missing" || type === "other") continue;
    yield {
      need: `it seems to need ${real}, and home is closed`,
      grant: { setting: "readable", value: withItsToolchain(real, policy.settings.home) },
    };
  }
}

/** Hidden files that the output names, or whose variables it names. */
function* hiddenDenials(
  output: string,
  policy: PathPolicy,
  { guarded }: Confinement,
): Generator<Denial> {
  for (const path of guarded.hidden) {
    const value = path.slice(policy.workspace.length + 1);
    // Terra's own stores are covered too, and no grant uncovers them.
    if (policy.guardOf(value, stat(path)?.isDirectory()) !== "hidden") continue;
    const variables = Object.keys(variablesIn(path)).filter((name) => name.length > 3);
    const isMissed = mentions(output, basename(path)) ||
      variables.some((name) => new RegExp(String.raw`\b${RegExp.escape(name)}\b`).test(output));
    if (!isMissed) continue;
    yield {
      need: `it seems to need the hidden file ${value}`,
      grant: { setting: "expose", value },
    };
  }
}

const portDenial = (value: number): Denial => ({
  need: `it tried to reach this machine's port ${value}`,
  grant: { setting: "ports", value },
});

function hostDenial({ host, port, refused }: Visit): Denial[] {
  if (refused && LOOPBACK_NAMES.includes(host)) return [portDenial(port)];
  if (refused === "private") {
    return [{ need: `${host} leads to a private address, which needs sandbox.private_domains` }];
  }
  return refused
    ? [{ need: `it tried to reach ${host}`, grant: { setting: "domains", value: host } }]
    : [];
}

/**
 * With no proxy, only the output can name the host. With one, such a failure means that the program
 * ignores it.
 */
function networkDenials(output: string, hadProxy: boolean): Denial[] {
  const complaints = output.split("\n").filter((line) => NO_NETWORK.test(line)).slice(0, 20).join(
    "\n",
  );
  const named = complaints.matchAll(
    /(?:https?:\/\/|host:? '?|ENOTFOUND |EAI_AGAIN |lookup |HostException: )([a-z\d-]+(?:\.[a-z\d-]+)*\.[a-z]{2,})\b/gi,
  );
  const hosts = [...new Set([...named].map(([, host = ""]) => host.toLowerCase()))].slice(0, 5);
  if (!hadProxy && hosts.length > 0) {
    return hosts.flatMap((host) => hostDenial({ host, port: 0, refused: "ungranted" }));
  }
  const how = hadProxy ? `${listed(hosts) || "the network"} without the proxy` : "the network";
  return [{ need: `it tried to use ${how}`, grant: { setting: "network" } }];
}

function everyDenial(
  { command, output, failed, visits }: {
    command: string;
    output: string;
    failed: boolean;
    visits: readonly Visit[];
  },
  policy: PathPolicy,
  confinement: Confinement,
): Denial[] {
  const denials = confinement.readOnly || !READ_ONLY.test(output)
    ? []
    : [...writeDenials(output, policy, confinement)];
  denials.push(...visits.flatMap(hostDenial));
  // An empty variable often fails nothing, so it is told of either way.
  const named = [
    ...command.matchAll(/(?:\$\{?|printenv |environ\[.|getenv\(.|process\.env\.)([A-Za-z_]\w*)/g),
  ]
    .map(([, name = ""]) => name).filter((name) =>
      !new RegExp(`\\b${name}=|\\b(for|read( -r)?) ${name}\\b`).test(command)
    );
  for (const name of new Set(named.filter(isWithheld))) {
    denials.push({
      need: `$${name} is withheld, so it looks empty`,
      grant: { setting: "env", value: name },
      mere: !failed,
    });
  }
  if (!failed) {
    // A pipe hides the status of the program that missed something.
    const complaints = output.split("\n").filter((line) => MISSED.test(line)).join("\n");
    const missed = readDenials(complaints, policy, confinement.cwd).take(5);
    return [...denials, ...missed.map((denial) => ({ ...denial, mere: true }))];
  }
  const owner = /Permission denied|\bEACCES\b/.test(output) && foreignOwner(policy.workspace);
  if (owner) denials.push({ need: `${owner.fault}. ${owner.remedy}` });
  denials.push(...readDenials(`${command}\n${output}`, policy, confinement.cwd).take(5));

  for (const [path] of `${command}\n${output}`.matchAll(/(?<![\w.])\/[\w./-]+/g).take(200)) {
    const { real, info } = realPath(path, "/");
    if (info?.isSocket()) {
      denials.push({
        need: `it seems to need the socket ${real}`,
        grant: { setting: "sockets", value: real },
      });
    }
  }
  denials.push(...hiddenDenials(output, policy, confinement));
  for (
    const [name] of output.matchAll(
      /\b[A-Z][A-Z\d]*_[A-Z\d_]+\b(?=.{0,30}(not set|unbound|undefined|missing|required))|(?<=KeyError: ')\w+/g,
    )
  ) {
    if (isWithheld(name) && !named.includes(name)) {
      denials.push({ need: `it seems to need $${name}`, grant: { setting: "env", value: name } });
    }
  }
  if (confinement.network) return denials;
  if (NO_NETWORK.test(output)) denials.push(...networkDenials(output, Boolean(confinement.byName)));
  const refused = REFUSED.test(output);
  // `curl -s` fails without a word.
  if (refused || output.trim() === "") {
    let listening: Set<number> | undefined;
    const ports = [
      ...`${command}\n${output}`.matchAll(
        /(?:localhost|127\.0\.0\.1|::1\]?|port)['",:= ]+(\d{2,5})\b/gi,
      ),
    ]
      .map(([, port]) => Number(port)).filter((port) => (listening ??= hostPorts()).has(port));
    denials.push(...ports.map(portDenial));
    if (refused && ports.length === 0) {
      denials.push({
        need: "a connection was refused. This machine's own services need sandbox.ports",
      });
    }
  }
  return denials;
}

/**
 * Works out what a command needed. This only chooses what to offer: the kernel has already said no.
 */
export function findDenials(...given: Parameters<typeof everyDenial>): Denial[] {
  return [...new Map(everyDenial(...given).map((denial) => [denial.need, denial])).values()];
}

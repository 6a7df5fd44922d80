import { existsSync, readFileSync } from "node:fs";

/** What listens on this machine. */
export interface Listeners {
  ports: Set<number>;
  sockets: string[];
}

const SYSTEM_TOOLS = "/usr/sbin:/usr/bin";
const ASK_TIMEOUT_MS = 5000;

function ask(program: string, args: string[]): string {
  const path = Bun.which(program, { PATH: SYSTEM_TOOLS });
  if (!path) return "";
  return Bun.spawnSync([path, ...args], { env: {}, stderr: "ignore", timeout: ASK_TIMEOUT_MS })
    .stdout.toString();
}

const numbersIn = (text: string, pattern: RegExp, radix = 10) =>
  new Set([...text.matchAll(pattern)].map(([, digits = ""]) => parseInt(digits, radix)));

/** Reads `netstat -an`. `undefined` if it shows no table of connections, and so tells nothing. */
export function listenersIn(table: string): Listeners | undefined {
  if (!/^Proto +Recv-Q/m.test(table)) return undefined;
  return {
    ports: numbersIn(table, /^(?:tcp|udp)\w* +\d+ +\d+ +\S*[.:](\d+) +\S*[.:]\*(?: |$)/gm),
    sockets: [...table.matchAll(/^.* (?:stream|dgram) .*? (\/.+)$/gm)].map(([, path = ""]) => path),
  };
}

/** Every user's, on macOS. */
export const listenersByNetstat = (): Listeners | undefined => listenersIn(ask("netstat", ["-an"]));

/** The ports on which these process groups listen. */
export function portsOfGroups(groups: readonly number[]): Set<number> {
  if (groups.length === 0) return new Set();
  const names = ask("lsof", ["-nP", "-a", "-i", "-g", groups.join(), "-Fn"]);
  return numbersIn(names, /^n[^>\n]*:(\d+)$/gm);
}

export function hostPorts(): Set<number> {
  if (process.platform !== "linux") return listenersByNetstat()?.ports ?? new Set();
  const tables = ["/proc/net/tcp", "/proc/net/tcp6"].filter(existsSync)
    .map((path) => readFileSync(path, "utf8"));
  return numbersIn(tables.join(""), /:([0-9A-F]{4}) 0+:0000 0A /g, 16);
}

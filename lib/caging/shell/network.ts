import { type ProgramCall, texts } from "./effects.ts";

const ALWAYS = new Set([
  "ssh",
  "scp",
  "sftp",
  "ftp",
  "gh",
  "glab",
  "aws",
  "gcloud",
  "az",
  "dig",
  "nslookup",
]);
const BY_ADDRESS = new Set([
  "curl",
  "wget",
  "http",
  "nc",
  "ncat",
  "netcat",
  "telnet",
  "ping",
  "socat",
]);
const LOOPBACK = /^(\w+:\/\/)?([^/@]*@)?(localhost|127(\.\d+){3}|0\.0\.0\.0|\[?::1\]?)([:/?]|$)/;
const JS_FETCHES = /^(install|i|ci|add|update|upgrade|publish|audit|outdated|view|dlx)$/;
const SYSTEM_FETCHES = /^(install|update|upgrade|create|add)$/;

const SUBCOMMANDS = new Map(Object.entries({
  npm: JS_FETCHES,
  pnpm: JS_FETCHES,
  yarn: JS_FETCHES,
  bun: JS_FETCHES,
  pip: /^(install|download|index)$/,
  pip3: /^(install|download|index)$/,
  uv: /^(add|sync|lock|publish)$/,
  poetry: /^(add|install|update|lock|publish)$/,
  cargo: /^(install|fetch|update|add|publish|search)$/,
  go: /^(get|install)$/,
  gem: SYSTEM_FETCHES,
  bundle: SYSTEM_FETCHES,
  apt: SYSTEM_FETCHES,
  "apt-get": SYSTEM_FETCHES,
  apk: SYSTEM_FETCHES,
  dnf: SYSTEM_FETCHES,
  brew: SYSTEM_FETCHES,
  conda: SYSTEM_FETCHES,
}));

/**
 * A guess that only decides when to ask: a command that is not approved has no network, whatever it
 * is.
 */
export function needsNetwork(program: string, { args }: ProgramCall): boolean {
  if (ALWAYS.has(program)) {
    return !args.some(({ text }) => text === "--version" || text === "--help");
  }
  if (BY_ADDRESS.has(program)) {
    if (args.some(({ text }) => /^\w+:\/\//.test(text) && !LOOPBACK.test(text))) return true;
    return !args.some(({ text }) =>
      LOOPBACK.test(text) || /^(--version|--help|-\w*l\w*)$/.test(text)
    );
  }
  if (program === "rsync") return args.some(({ text }) => /^[^-/][^/]*:/.test(text));
  const viaModule =
    (/^python[\d.]*$/.test(program) && args[0]?.text === "-m" && args[1]?.text === "pip") ||
    (program === "uv" && args[0]?.text === "pip");
  const pattern = SUBCOMMANDS.get(viaModule ? "pip" : program);
  if (!pattern) return false;
  const words = texts(args).filter((word) => word !== "pip");
  if (words.includes("--offline") || words.includes("--no-index")) return false;
  return pattern.test(words.find((word) => word[0] !== "-") ?? "");
}

const FETCHERS = new Set(["curl", "wget", "http", "git", ...SUBCOMMANDS.keys()]);

/** Of a command that needs the network. What sends something out is asked about before it runs. */
export const usesProxy = (program: string, { args }: ProgramCall): boolean =>
  (FETCHERS.has(program) || program.startsWith("python")) &&
  !args.some(({ text }) => /^(publish|push)$|^(ssh:|[\w.-]+@[\w.-]+:)/.test(text));

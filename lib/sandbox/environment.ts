import { join } from "node:path";
import { isWithin, stat } from "../base/mod.ts";
import { CACHES, granted, locatesTools, type PathPolicy, realPath } from "../config/mod.ts";
import type { Confinement } from "./confinement.ts";

const PROXY = /^(https?|all|no)_proxy$/i;
const WITH_PASSWORD = /:\/\/[^/]*@|-D\S*(password|token|secret)/i;

/** There is no terminal, so nothing may wait for one. */
const UNATTENDED = {
  TERM: "dumb",
  NO_COLOR: "1",
  PAGER: "cat",
  GIT_PAGER: "cat",
  GIT_EDITOR: "true",
  GIT_TERMINAL_PROMPT: "0",
  EDITOR: "false",
  DEBIAN_FRONTEND: "noninteractive",
  npm_config_update_notifier: "false",
  // Python trusts cached bytecode by size and whole seconds, which an agent's quick edit can
  // defeat.
  PYTHONDONTWRITEBYTECODE: "1",
};

export const isForTools = (name: string): boolean => locatesTools(name) || PROXY.test(name);

/** The user has it, and a command does not unless it is granted. The shell sets some by itself. */
export const isWithheld = (name: string): boolean =>
  Boolean(process.env[name]) && !/^(TERRA_.*|(OLD)?PWD|SHLVL|HOSTNAME|TMPDIR|_)$/.test(name) &&
  !PROXY.test(name) &&
  !(name in commandEnvironment({}));

/** Tests may depend on these, so a check has the user's own. */
const OF_THE_TERMINAL = /^(TERM|COLORTERM|(NO|FORCE)_COLOR|PAGER|EDITOR)$/;

export function commandEnvironment(
  { grants, network, outside, asOutside, view }: Pick<
    Confinement,
    "grants" | "network" | "outside" | "asOutside" | "view"
  >,
): Environment {
  const grantedNames = granted(grants, "env");
  const passed = Object.entries(process.env).filter(([name, value = ""]) => {
    if (outside) return !name.startsWith("TERRA_");
    if (grantedNames.includes(name) || (asOutside && OF_THE_TERMINAL.test(name))) return true;
    return (locatesTools(name) || (network && PROXY.test(name))) && !WITH_PASSWORD.test(value);
  });
  // A view's bytecode is thrown away with it.
  const isLeftOut = (name: string) =>
    (asOutside && OF_THE_TERMINAL.test(name)) || (view && name.startsWith("PYTHON"));
  const own = Object.entries(UNATTENDED).filter(([name]) => !isLeftOut(name));
  return Object.fromEntries([...passed, ...own]) as Environment;
}

export type Environment = Record<string, string>;

export function addJavaOptions(env: Environment, names: string[], options: string): void {
  for (const name of names) env[name] = `${env[name] ?? ""} ${options}`.trim();
}

/**
 * Java ignores the variables. JAVA_TOOL_OPTIONS would reach every JVM, but makes each print a line.
 */
export function useProxy(env: Environment, port: number, forLoopback = false): void {
  for (const name of ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"]) {
    env[name] = `http://127.0.0.1:${port}`;
  }
  if (!forLoopback) env.no_proxy = env.NO_PROXY = "localhost,127.0.0.1,::1,0.0.0.0";
  const properties = ["http", "https"].map((scheme) =>
    `-D${scheme}.proxyHost=127.0.0.1 -D${scheme}.proxyPort=${port}`
  );
  addJavaOptions(env, ["MAVEN_OPTS", "GRADLE_OPTS"], properties.join(" "));
  addJavaOptions(env, ["MAVEN_OPTS"], "-Daether.connector.http.useSystemProperties=true");
}

/**
 * Moves to `spare` each cache that is missing, or cannot be written and holds no settings. Those
 * that are `givenUp` count as missing.
 */
export function moveCaches(
  env: Environment,
  policy: PathPolicy,
  overlaid: readonly string[],
  spare: string,
  givenUp: readonly string[],
): void {
  const { home } = policy.settings;
  for (const { path, redirect, evenIfPresent } of CACHES) {
    const { real, info } = realPath(env[redirect ?? ""] ?? path, home);
    const isWritable = [...overlaid, ...policy.writable].some((folder) => isWithin(real, folder));
    const moves = !isWritable && (evenIfPresent || !info || givenUp.includes(path));
    if (moves && redirect) env[redirect] = `${spare}/${path}`;
    const mavenHasNone = path === ".m2" && !isWritable &&
      (moves || !stat(join(real, "repository")));
    if (mavenHasNone && !env.MAVEN_OPTS?.includes("maven.repo.local")) {
      addJavaOptions(env, ["MAVEN_OPTS"], `-Dmaven.repo.local=${spare}/.m2/repository`);
    }
  }
}

/**
 * pnpm cannot link across mounts, and would put its store in the workspace. npm warns of the
 * variable, so only pnpm gets it.
 */
export const pnpmStore = (env: Environment, home: string): Environment => {
  const store = join(env.PNPM_HOME ?? join(home, ".local/share/pnpm"), "store");
  return { npm_config_store_dir: store, pnpm_config_store_dir: store };
};

/**
 * The programs that build a sandbox must not obey the variables meant for what runs in it, and a
 * secret must not be on a command line. So each travels under another name, and this bash script
 * gives it its own back.
 */
export const UNPACK =
  'for v in "${!TERRA_ENV_@}"; do export "${!v}" 2>/dev/null; unset "$v"; done; unset v; ';
export const packed = (env: Environment): Environment =>
  Object.fromEntries(
    Object.entries(env).map(([name, value], at) => [`TERRA_ENV_${at}`, `${name}=${value}`]),
  );

/** By this variable a command's `git` makes itself known to Terra. */
export const GIT_TOKEN = "TERRA_GIT_TOKEN";

// With no mounts, a settings file that holds credentials is closed, and a variable points its tool at
// a copy without them.
import { readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { hashOf, withoutCredentials, writeAtomic } from "../../base/mod.ts";
import { holdsCredentials, type PathPolicy, realPath, TOOL_SETTINGS } from "../../config/mod.ts";
import type { Environment } from "../environment.ts";

/** By the path under home. */
const VARIABLES: Record<string, string> = {
  ".npmrc": "npm_config_userconfig",
  ".pip/pip.conf": "PIP_CONFIG_FILE",
  "Library/Application Support/pip/pip.conf": "PIP_CONFIG_FILE",
  ".config/pip/pip.conf": "PIP_CONFIG_FILE",
  "Library/Application Support/go/env": "GOENV",
  ".condarc": "CONDARC",
  ".gemrc": "GEMRC",
  ".bundle/config": "BUNDLE_USER_CONFIG",
};

const MAVEN_SETTINGS = ".m2/settings.xml";
/** In the order in which git reads them. */
const GIT_FILES = [".config/git/config", ".gitconfig"];
const INCLUDE = /^(\s*path\s*=\s*)"?([^"\n]+)"?/gim;
const DEEPEST_INCLUDE = 3;

/** Copies of the user's settings, in a folder that commands can only read. */
class SettingsCopies {
  /** Whether any of git's files has lost something. */
  #gitIsFiltered = false;

  constructor(private readonly policy: PathPolicy, private readonly folder: string) {}

  /** The real path of a file that commands are meant to have. */
  #source(path: string): string | undefined {
    const { real, info } = realPath(path, this.policy.settings.home);
    return info?.isFile() && this.policy.openings.settings.has(real) ? real : undefined;
  }

  needsFilter(path: string): boolean {
    const source = this.#source(path);
    return source !== undefined && holdsCredentials(source);
  }

  #write(name: string, text: string): string {
    writeAtomic(join(this.folder, name), text);
    return join(this.folder, name);
  }

  /** Returns the copy's path. A file that is missing stays so. */
  copy(path: string): string {
    const source = this.#source(path);
    if (source) this.#write(path, withoutCredentials(readFileSync(source, "utf8")));
    return join(this.folder, path);
  }

  /** git stops at an include that it cannot read, so each leads to a copy too. */
  #copyForGit(path: string, depth = 0): string {
    const { home } = this.policy.settings;
    const source = this.#source(path);
    if (!source || depth > DEEPEST_INCLUDE) return "/dev/null";
    this.#gitIsFiltered ||= holdsCredentials(source);
    const redirect = (_line: string, start: string, value: string) => {
      const included = resolve(dirname(path), value.trim().replace(/^~/, () => home));
      return start + JSON.stringify(this.#copyForGit(included, depth + 1));
    };
    const text = withoutCredentials(readFileSync(source, "utf8")).replace(INCLUDE, redirect);
    return this.#write(`git-${hashOf(path).slice(0, 12)}`, text);
  }

  /** One file that stands for all of git's, if any of them holds credentials. */
  forGit(): string | undefined {
    const copies = GIT_FILES.map((path) => this.#copyForGit(join(this.policy.settings.home, path)));
    const includes = copies.map((copy) => `path = ${JSON.stringify(copy)}\n`).join("");
    return this.#gitIsFiltered ? this.#write("gitconfig", `[include]\n${includes}`) : undefined;
  }
}

/** Writes the copies to `folder`, and returns the variables that lead to them. */
export function filteredSettings(policy: PathPolicy, folder: string): Environment {
  const copies = new SettingsCopies(policy, folder);
  const env: Environment = {};
  for (const [path, name] of Object.entries(VARIABLES)) {
    if (copies.needsFilter(path)) env[name] = copies.copy(path);
  }
  if (copies.needsFilter(MAVEN_SETTINGS)) env.MAVEN_ARGS = `-s ${copies.copy(MAVEN_SETTINGS)}`;
  const inConfig = TOOL_SETTINGS.filter((path) => path.startsWith(".config/"));
  if (inConfig.some((path) => copies.needsFilter(path))) {
    for (const path of inConfig) copies.copy(path);
    env.XDG_CONFIG_HOME = join(folder, ".config");
  }
  const gitFile = copies.forGit();
  return gitFile ? { ...env, GIT_CONFIG_GLOBAL: gitFile } : env;
}

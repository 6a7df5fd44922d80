import { existsSync, readFileSync } from "node:fs";
import { isAbsolute, join, relative } from "node:path";
import { isWithin, stat, writeAtomic } from "../base/mod.ts";
import { type PathPolicy, realPath } from "../config/mod.ts";
import type { Caches } from "./caches.ts";
import type { Confinement, SandboxSettings } from "./confinement.ts";
import {
  commandEnvironment,
  type Environment,
  GIT_TOKEN,
  moveCaches,
  packed,
  UNPACK,
  useProxy,
} from "./environment.ts";
import type { Program } from "./git/broker.ts";
import { PROGRAM_SCRIPT, type Started, startProgram } from "./git/carry.ts";
import type { Crossed, Kernel } from "./kernel.ts";
import { limitsPrelude } from "./linux/limits.ts";
import type { Pipes } from "./pipes.ts";
import { shellScript, startShell } from "./process.ts";
import type { Scratch } from "./scratch.ts";
import { type Launch, signatureOf } from "./spares.ts";

interface ConfinerParts {
  kernel: Kernel;
  policy: PathPolicy;
  settings: SandboxSettings;
  scratch: Scratch;
  caches: Caches;
  pipes: Pipes | undefined;
  bash: string;
}

const SAFE_FOR_GIT =
  /^(HOME|USER|LANG\w*|LC_\w+|TZ|TMPDIR|TERM|XDG_CONFIG_HOME|SSL_CERT_\w+|GIT_(CONFIG_\w+_0|CONFIG_COUNT|CONFIG_GLOBAL|SSL_CAINFO|EDITOR|PAGER|TERMINAL_PROMPT)|\w+_proxy)$/i;

export const NOTHING_CROSSED: Crossed = { sockets: [], prelude: "", release() {} };

function asGitSettings(settings: Record<string, string>): Environment {
  const entries = Object.entries(settings);
  const pairs = entries.flatMap((
    [key, value],
    at,
  ) => [[`GIT_CONFIG_KEY_${at}`, key], [`GIT_CONFIG_VALUE_${at}`, value]]);
  return entries.length > 0
    ? { GIT_CONFIG_COUNT: String(entries.length), ...Object.fromEntries(pairs) }
    : {};
}

/** Builds the command line and the environment that confine one program. */
export class Confiner {
  #excludes = "";

  constructor(private readonly parts: ConfinerParts) {}

  environment(confinement: Confinement, { proxyPort }: Crossed): Environment {
    const { kernel, policy, caches } = this.parts;

    // The coverage tool nyc would otherwise write to the home folder itself.
    const temporary = { TMPDIR: kernel.tmp, SPAWN_WRAP_SHIM_ROOT: kernel.tmp };
    const env = { ...commandEnvironment(confinement), ...temporary };
    // With no mounts, only a variable can put a stand-in in the place of a cache.
    const givenUp = kernel.network === "shared" ? caches.standIns().map(({ cache }) => cache) : [];
    moveCaches(env, policy, caches.overlaid, kernel.spare, givenUp);
    kernel.adjust?.(env);
    if (proxyPort) useProxy(env, proxyPort, confinement.onlyFetches);
    // uv takes a project whose files have new times for stale, and cannot rebuild it offline.
    const hasEnvironment = stat(join(policy.workspace, ".venv/pyvenv.cfg"));
    if (hasEnvironment && !proxyPort && !confinement.network) {
      Object.assign(env, { UV_NO_SYNC: "1" });
    }
    const { gitDesk, guarded } = confinement;
    // To compare a file, LFS stores a copy. The `git` that a desk puts on the PATH sees to that by
    // itself.
    const movesLfs = !gitDesk && guarded.gitFolders.some((folder) => stat(join(folder, "lfs")));
    return {
      ...env,
      ...asGitSettings({
        ...this.#gitExcludes(confinement),
        ...movesLfs && { "lfs.storage": `${kernel.tmp}/.terra-lfs` },
      }),
    };
  }

  /**
   * git cannot add or stash a masked file, nor stash Terra's own, so it is told to pass them over.
   * What it ignored before stays out too, whatever becomes of `.gitignore`.
   */
  #gitExcludes({ guarded, gitDesk }: Confinement): Environment {
    const { scratch, settings, policy } = this.parts;
    if (guarded.hidden.length === 0 && !gitDesk) return {};
    const file = join(scratch.shared, "git-excludes");
    const own = existsSync(settings.gitExcludes) ? readFileSync(settings.gitExcludes, "utf8") : "";
    const fromTop = (path: string) => `/${relative(settings.git.top ?? policy.workspace, path)}`;
    const patterns = [
      ...[...guarded.hidden, ...guarded.terraFolders].map((
        path,
      ) => ["**", path.slice(policy.workspace.length)]),
      ...guarded.ignored?.map((path) => ["", fromTop(join(policy.workspace, path))]) ?? [],
    ].map(([start, path = ""]) => start + path.replace(/[*?[\\ ]/g, "\\$&"));
    const text = [own, ...patterns, ""].join("\n");
    if (text !== this.#excludes) writeAtomic(file, this.#excludes = text);
    return { "core.excludesFile": scratch.seen(file) };
  }

  /** Without the folders that a command can write to, and with nothing that loads code. */
  safeEnvironment(env: Environment): Environment {
    const { policy, caches, kernel } = this.parts;
    const writable = [
      policy.root,
      policy.workspace,
      kernel.tmp,
      kernel.spare,
      ...policy.writable,
      ...caches.overlaid,
    ];
    const isSafe = (folder: string) =>
      isAbsolute(folder) && !writable.some((one) => isWithin(realPath(folder, "/").real, one));
    const kept = Object.entries(env).filter(([name]) => SAFE_FOR_GIT.test(name));
    return {
      ...Object.fromEntries(kept),
      PATH: (env.PATH ?? "").split(":").filter(isSafe).join(":"),
    };
  }

  #command(
    confinement: Confinement,
    crossed: Crossed,
    script: string,
  ): [argv: string[], cwd: string] {
    const { kernel, settings, bash } = this.parts;
    const isLinux = kernel.network !== "shared";
    const limits = isLinux ? limitsPrelude(settings.limits) : "";
    const argv = [
      ...kernel.wrap(confinement, crossed),
      bash,
      "--norc",
      "-c",
      `${UNPACK}${limits}${crossed.prelude}${script}`,
    ];
    return [argv, isLinux ? "/" : confinement.cwd];
  }

  launch(confinement: Confinement, crossed: Crossed, env: Environment, prelude = ""): Launch {
    const { kernel, pipes } = this.parts;
    // A relay of the command's own is no stray.
    const script = shellScript(
      kernel.network !== "shared",
      crossed.prelude ? `trap - EXIT; ${prelude}` : prelude,
    );
    const [argv, cwd] = this.#command(confinement, crossed, script);
    const start = () => {
      const token = crypto.randomUUID();
      const own = confinement.gitDesk ? { ...env, [GIT_TOKEN]: token } : env;
      return startShell(argv, cwd, packed(own), pipes?.take(), token);
    };
    return { signature: signatureOf(argv, env), start };
  }

  program(
    { argv, cwd, env, privileged }: Program,
    confinement: Confinement,
    crossed: Crossed,
  ): Started {
    const [wrapped, from] = this.#command(
      { ...confinement, cwd, gitWritable: privileged, background: false },
      crossed,
      PROGRAM_SCRIPT,
    );
    return startProgram([...wrapped, "terra", ...argv], from, packed(env), this.parts.pipes);
  }
}

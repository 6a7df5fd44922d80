import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { findProgram, type Grant, messageOf, removeTree, TerraError } from "../base/mod.ts";
import { CACHES, type PathPolicy, realPath } from "../config/mod.ts";
import { type Confinement, granted } from "./confinement.ts";
import { commandEnvironment } from "./environment.ts";
import { type Holder, type Programs, startHolder } from "./holder.ts";
import { mountsFor } from "./mounts.ts";
import { Pipes } from "./pipes.ts";
import { type Running, type Shell, shellScript, startShell } from "./process.ts";
import { seatbeltProfile } from "./seatbelt.ts";

type SandboxState = { kind: "on" | "off" } | { kind: "unavailable"; reason: string; remedy: string };

interface SandboxSettings {
  enabled: boolean;
  network: boolean;
  ports: number[];
  env: string[];
  /** The user's own global ignore file for git. */
  gitExcludes: string;
}

const EXCLUDES = "/tmp/.terra-git-excludes";
const NOTHING_GUARDED = { hidden: [], exposed: [], readOnly: [], gitFolders: [], terraFolders: [] };

function remedyFor(reason: string): string {
  if (/not installed/.test(reason)) return "Install bubblewrap and util-linux (apt install bubblewrap)";
  if (/RTM_NEWADDR|uid map/.test(reason)) {
    return "On Ubuntu, let bwrap use user namespaces with an AppArmor profile (docs/sandbox.md)";
  }
  return "Allow unprivileged user namespaces. In a container that is itself the boundary, pass --sandbox off";
}

/** Runs commands confined by the kernel. Nothing starts until it is first needed. */
export class Sandbox {
  #closed = false;
  #uses = 0;
  #overlayWorks: Promise<boolean> | undefined;
  #state: Promise<SandboxState> | undefined;
  #writableMade: Promise<unknown> | undefined;
  #linux: { holder: Holder; programs: Programs } | undefined;
  readonly #scratch: string;
  readonly #pipes: Pipes | undefined;
  readonly #programs = new Map<string, string | undefined>();
  readonly #ports = new Map<number, Promise<() => void>>();
  readonly #shells = new Set<Shell>();

  constructor(private readonly policy: PathPolicy, readonly settings: SandboxSettings) {
    this.#scratch = mkdtempSync(join(realpathSync(tmpdir()), "terra-"));
    mkdirSync(join(this.#scratch, "tmp"));
    this.#pipes = process.platform === "linux" ? new Pipes(this.#scratch, () => this.#find("mkfifo")) : undefined;
    if (settings.enabled) policy.privateTmp = join(this.#scratch, "tmp");
  }

  get closed(): boolean {
    return this.#closed;
  }

  /** Grows with every command and every grant. */
  get uses(): number {
    return this.#uses;
  }

  /** A new folder of Terra's that commands can write to: where Terra finds it, and where they do. */
  async sharedFolder(): Promise<{ own: string; seen: string }> {
    const own = mkdtempSync(join(this.#scratch, "tmp", ".terra-"));
    return { own, seen: await this.canMount() ? join("/tmp", basename(own)) : own };
  }

  async canMount(): Promise<boolean> {
    return (await this.state()).kind === "on" && this.#linux !== undefined;
  }

  /** That takes bubblewrap 0.11, and a kernel and file system that allow it. */
  canOverlay(): Promise<boolean> {
    const probe = async () => {
      if (!await this.canMount()) return false;
      const shell = this.#confined({ cwd: "/", guarded: NOTHING_GUARDED, view: { kind: "overlay" } });
      return (await shell.run(":", () => {}).done).code === 0;
    };
    return this.#overlayWorks ??= probe();
  }

  /** Found by one real probe. */
  state(): Promise<SandboxState> {
    return this.#state ??= this.#probe();
  }

  async #probe(): Promise<SandboxState> {
    if (!this.settings.enabled) return { kind: "off" };
    try {
      if (process.platform === "linux") {
        const programs = { bwrap: this.#find("bwrap"), nsenter: this.#find("nsenter"), unshare: this.#find("unshare") };
        this.#linux = { programs, holder: await startHolder(programs, this.policy, this.#scratch) };
      }
      // A short session may have ended while the holder started.
      if (this.#closed) throw (this.close(), new Error("the session has ended"));
      let said = "";
      const probe = this.#confined({ cwd: "/", guarded: NOTHING_GUARDED, readOnly: true });
      if ((await probe.run(":", (bytes) => said += Buffer.from(bytes)).done).code !== 0) throw new Error(said.trim());
      return { kind: "on" };
    } catch (error) {
      this.policy.privateTmp = undefined;
      return { kind: "unavailable", reason: messageOf(error), remedy: remedyFor(messageOf(error)) };
    }
  }

  #find(name: string): string {
    const path = this.#programs.get(name) ?? findProgram(name, this.policy.workspace);
    this.#programs.set(name, path);
    if (!path) throw new TerraError(`${name} is not installed`);
    return path;
  }

  /** Opens the sandbox for the rest of the session. */
  grant(grant: Grant): void {
    this.#uses++;
    if (grant.setting === "network") this.settings.network = true;
    else if (grant.setting === "ports") this.settings.ports.push(grant.value);
    else if (grant.setting === "env") this.settings.env.push(grant.value);
    else if (grant.setting === "expose") this.policy.expose(`/${grant.value}`);
    else this.policy.writable.push(this.policy.absolute(grant.value));
  }

  /** Starts a command. The caller has already decided that it may run, confined or not. */
  async start(command: string, confinement: Confinement, onOutput: (bytes: Uint8Array) => void): Promise<Running> {
    this.#uses++;
    const confined = !confinement.outside && (await this.state()).kind === "on";
    const network = confinement.network || this.settings.network;
    const once = granted(confinement.grants, "ports").map(Number).filter((port) => !this.#ports.has(port));
    if (confined && !network) await Promise.all([...this.settings.ports, ...once].map((port) => this.#open(port)));
    if (confined && !confinement.readOnly) await this.#makeWritable();
    const shell = confined ? this.#confined({ ...confinement, network }) : this.#unconfined(confinement);
    this.#shells.add(shell);
    const running = shell.run(command, onOutput);
    const done = running.done.finally(() => {
      this.#shells.delete(shell);
      for (const port of once) this.#shut(port);
    });
    return { ...running, done };
  }

  /** Only what exists can be mounted. Done once, before any command could have put a link in the way. */
  #makeWritable(): Promise<unknown> {
    return this.#writableMade ??= Promise.allSettled(
      this.policy.writable.map((folder) => mkdir(folder, { recursive: true })),
    );
  }

  async #open(port: number): Promise<void> {
    if (!this.#linux) return;
    const enter = this.#linux.holder.enter(false);
    if (!this.#ports.has(port)) {
      this.#ports.set(
        port,
        import("./relay.ts").then(({ openPort }) => openPort(port, enter, this.#scratch)),
      );
    }
    await this.#ports.get(port)?.catch((error) => {
      this.#ports.delete(port);
      throw error;
    });
  }

  #shut(port: number): void {
    this.#ports.get(port)?.then((close) => close()).catch(() => {});
    this.#ports.delete(port);
  }

  #environment({ grants, network, outside }: Confinement): Record<string, string> {
    return commandEnvironment([...this.settings.env, ...granted(grants, "env")], Boolean(network), Boolean(outside));
  }

  #unconfined(confinement: Confinement): Shell {
    const env = this.#environment({ ...confinement, network: true });
    return startShell([this.#find("bash"), "-c", shellScript(false)], confinement.cwd, env, this.#pipes?.take());
  }

  #confined(confinement: Confinement): Shell {
    const { policy } = this;
    const tmp = this.#linux ? "/tmp" : policy.privateTmp ?? "";
    // The coverage tool nyc would otherwise write to the home folder itself.
    const temporary = { TMPDIR: tmp, SPAWN_WRAP_SHIM_ROOT: tmp };
    const { LD_LIBRARY_PATH, ...env } = { ...this.#environment(confinement), ...temporary } as Record<string, string>;
    for (const { path, redirect, evenIfPresent } of CACHES) {
      const { real, info } = realPath(env[redirect ?? ""] ?? path, policy.settings.home);
      const writable = this.#linux?.holder.overlays.includes(real) || policy.writable.includes(real);
      if (redirect && !writable && (evenIfPresent || !info)) env[redirect] = `${tmp}/.terra-cache/${path}`;
    }
    const bash = [this.#find("bash"), "--norc", "-c", shellScript(Boolean(this.#linux))];
    if (!this.#linux) {
      const profile = seatbeltProfile(policy, this.settings.ports, confinement);
      return startShell(["/usr/bin/sandbox-exec", "-p", profile, ...bash], confinement.cwd, env, undefined);
    }
    const { holder, programs } = this.#linux;
    const excludes = this.#gitExcludes(confinement);
    if (excludes) {
      Object.assign(env, {
        GIT_CONFIG_COUNT: "1",
        GIT_CONFIG_KEY_0: "core.excludesFile",
        GIT_CONFIG_VALUE_0: EXCLUDES,
      });
    }
    return startShell(
      [
        ...holder.enter(Boolean(confinement.network)),
        programs.bwrap,
        ..."--unshare-user --unshare-pid --unshare-ipc --die-with-parent --cap-drop ALL".split(" "),
        ...mountsFor(policy, holder.overlays, confinement),
        ...excludes ? ["--ro-bind", excludes, EXCLUDES] : [],
        // Set inside, or a library in the workspace would be loaded by the programs that build the sandbox.
        ...LD_LIBRARY_PATH ? ["--setenv", "LD_LIBRARY_PATH", LD_LIBRARY_PATH] : [],
        ...["--chdir", confinement.cwd, ...bash],
      ],
      "/",
      env,
      this.#pipes?.take(),
    );
  }

  /** git cannot add or stash a masked file, so it is told to pass them over. */
  #gitExcludes({ guarded }: Confinement): string | undefined {
    if (guarded.hidden.length === 0) return undefined;
    const file = join(this.#scratch, "git-excludes");
    const own = existsSync(this.settings.gitExcludes) ? readFileSync(this.settings.gitExcludes, "utf8") : "";
    const anywhere = guarded.hidden.map((path) =>
      `**${path.slice(this.policy.workspace.length).replace(/[*?[\\ ]/g, "\\$&")}`
    );
    writeFileSync(file, [own, ...anywhere, ""].join("\n"));
    return file;
  }

  /** Stops every process. Synchronous, so that it can run while Terra exits. */
  close(): void {
    this.#closed = true;
    for (const shell of this.#shells) shell.kill();
    for (const port of this.#ports.keys()) this.#shut(port);
    this.#linux?.holder.stop();
    removeTree(this.#scratch);
  }
}

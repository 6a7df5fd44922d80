import { mkdirSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { basename, join } from "node:path";
import { findProgram, isWithin, messageOf, NO_ROOM, stat, TerraError } from "../base/mod.ts";
import { type Grant, granted, opensNetwork, type PathPolicy } from "../config/mod.ts";
import { Caches } from "./caches.ts";
import { type Confinement, LOOPBACK_NAMES, type SandboxSettings } from "./confinement.ts";
import { Confiner, NOTHING_CROSSED } from "./confiner.ts";
import { commandEnvironment, pnpmStore } from "./environment.ts";
import type { GitBroker } from "./git/broker.ts";
import type { Crossed, Kernel } from "./kernel.ts";
import { bubblewrap } from "./linux/bubblewrap.ts";
import { watchLimits } from "./linux/limits.ts";
import type { Bridges } from "./network/bridges.ts";
import type { ProxyRules } from "./network/proxy.ts";
import { Pipes } from "./pipes.ts";
import { type Running, shellScript, startShell, type WaitingShell } from "./process.ts";
import { restarting } from "./restart.ts";
import { Scratch } from "./scratch.ts";
import { type Launch, Spares } from "./spares.ts";
import { lackOf, remedyFor, type SandboxState } from "./state.ts";

const NOTHING_GUARDED = { hidden: [], exposed: [], readOnly: [], gitFolders: [], terraFolders: [] };

interface Ready {
  kernel: Kernel;
  confiner: Confiner;
}

/** Runs commands confined by the kernel. Nothing starts until it is first needed. */
export class Sandbox {
  #commands = 0;
  #cannotStart = false;
  #overlayWorks: Promise<boolean> | undefined;
  #state: Promise<SandboxState> | undefined;
  #writableMade: Promise<unknown> | undefined;
  #ready: Ready | undefined;
  #bridges: Promise<Bridges> | undefined;
  #broker: Promise<GitBroker | undefined> | undefined;
  readonly #closing = new AbortController();
  readonly #scratch = new Scratch();
  readonly #spares = new Spares();
  readonly #caches: Caches;
  readonly #pipes: Pipes | undefined;
  readonly #programs = new Map<string, string | undefined>();
  /** The commands that ran while a host was reached through the proxy. */
  readonly #fetching = new Set<WaitingShell>();
  readonly #running = new Map<WaitingShell, Confinement>();

  constructor(private readonly policy: PathPolicy, private readonly settings: SandboxSettings) {
    this.#caches = new Caches(policy, settings.project);
    this.#pipes = process.platform === "linux"
      ? new Pipes(this.#scratch.folder, () => this.#find("mkfifo"))
      : undefined;
  }

  /** The folder that commands see as /tmp, unless they run unconfined. */
  get privateTmp(): string | undefined {
    return this.settings.enabled && !this.#cannotStart ? this.#scratch.tmp : undefined;
  }

  /** What is open to every command. */
  get grants(): readonly Grant[] {
    return this.settings.grants();
  }

  get closed(): boolean {
    return this.#closing.signal.aborted;
  }

  /** Grows with every command and every grant. */
  get uses(): number {
    return this.#commands + this.grants.length;
  }

  /** A folder of Terra's that commands can write to: where Terra finds it, and where they do. */
  async sharedFolder(
    name = crypto.randomUUID().slice(0, 8),
  ): Promise<{ own: string; seen: string }> {
    const own = join(this.#scratch.tmp, `.terra-${name}`);
    mkdirSync(own, { recursive: true });
    return { own, seen: await this.canMount() ? join("/tmp", basename(own)) : own };
  }

  /** How a command that may use git starts Terra's helper. */
  get helper(): string[] {
    return this.#scratch.helper();
  }

  async canMount(): Promise<boolean> {
    return (await this.state()).kind === "on" && process.platform === "linux";
  }

  /** That takes a holder or bubblewrap 0.11, and a kernel and file system that allow it. */
  canOverlay(): Promise<boolean> {
    const probe = async () =>
      await this.canMount() && await this.#faultOf({ view: { kind: "overlay" } }) === undefined;
    return this.#overlayWorks ??= probe();
  }

  /** Found by one real probe. */
  state(): Promise<SandboxState> {
    return this.#state ??= this.#probe().then(async (state) => {
      if (this.closed || this.#ready?.kernel.lendsLayers) return state;
      const fault = await this.policy.settings.isolation?.copyBorrowed(Boolean(this.policy.mounted))
        .catch(messageOf);
      return fault ? { kind: "unavailable", reason: fault, remedy: NO_ROOM } : state;
    });
  }

  async #faultOf(how: Partial<Confinement>): Promise<string | undefined> {
    if (!this.#ready) return "the sandbox has not started";
    const { confiner } = this.#ready;
    const confinement = { cwd: "/", guarded: NOTHING_GUARDED, ...how };
    let said = "";
    const listen = (bytes: Uint8Array) => said += Buffer.from(bytes);
    const start = () => confiner.launch(confinement, NOTHING_CROSSED, {}).start().run(":", listen);
    const { code } = await (await restarting(start, listen)).done;
    return code === 0 ? undefined : said.trim();
  }

  async #probe(): Promise<SandboxState> {
    if (!this.settings.enabled) return { kind: "off" };
    const { policy, settings } = this;
    const [scratch, caches, closed] = [this.#scratch, this.#caches, this.#closing.signal];
    try {
      await caches.open();
      closed.throwIfAborted();
      const kernel = process.platform === "linux"
        ? await bubblewrap({ policy, scratch, caches, closed, find: (name) => this.#find(name) })
        : (await import("./macos/seatbelt.ts")).seatbelt({
          policy,
          scratch,
          caches,
          find: (name) => this.#find(name),
          ownGroups: () => [...this.#running.keys()].map(({ pid }) => pid),
        });
      closed.throwIfAborted();
      const bash = this.#find("bash");
      this.#ready = {
        kernel,
        confiner: new Confiner({
          kernel,
          policy,
          settings,
          scratch,
          caches,
          pipes: this.#pipes,
          bash,
        }),
      };
      const fault = await this.#faultOf({ readOnly: true });
      if (fault !== undefined) throw new Error(fault);
      return { kind: "on", lacking: lackOf(kernel, caches.layering) };
    } catch (error) {
      // A short session may have ended while the sandbox started.
      if (closed.aborted) this.close();
      this.#ready = undefined;
      this.#cannotStart = true;
      return { kind: "unavailable", reason: messageOf(error), remedy: remedyFor(messageOf(error)) };
    }
  }

  #find(name: string): string {
    const path = this.#programs.get(name) ?? findProgram(name, this.policy.workspace);
    this.#programs.set(name, path);
    if (!path) throw new TerraError(`${name} is not installed`);
    return path;
  }

  /** Downloaded code in the caches that a command of this session has changed. */
  editedInCaches(): string[] {
    return this.#caches.edited();
  }

  /**
   * Whether a cache that `output` found read-only has now been replaced by one of the project's
   * own.
   */
  replaceCache(output: string): boolean {
    return this.#caches.standInFor(output);
  }

  /** Starts a command. The caller has already decided that it may run, confined or not. */
  async start(
    command: string,
    own: Confinement,
    onOutput: (bytes: Uint8Array) => void,
  ): Promise<Running> {
    this.#commands++;
    const grants = [...this.grants, ...own.grants ?? []];
    const confinement = { ...own, grants, network: own.network || opensNetwork(grants) };
    const ready = !confinement.outside && (await this.state()).kind === "on"
      ? this.#ready
      : undefined;
    if (ready) {
      const start = () => this.#startConfined(ready, command, confinement, onOutput);
      return await restarting(start, onOutput);
    }
    const env = commandEnvironment({ ...confinement, network: true });
    const shell = startShell(
      // With a socket for its input, bash would take itself for a remote shell and read ~/.bashrc.
      [this.#find("bash"), "--norc", "-c", shellScript(false)],
      confinement.cwd,
      env,
      this.#pipes?.take(),
    );
    return this.#follow(
      shell,
      { cwd: confinement.cwd, guarded: NOTHING_GUARDED },
      command,
      onOutput,
    );
  }

  #follow(
    shell: WaitingShell,
    confinement: Confinement,
    command: string,
    onOutput: (bytes: Uint8Array) => void,
  ): Running {
    this.#running.set(shell, confinement);
    const running = shell.run(command, onOutput);
    return { ...running, done: running.done.finally(() => this.#running.delete(shell)) };
  }

  async #startConfined(
    ready: Ready,
    command: string,
    confinement: Confinement,
    onOutput: (bytes: Uint8Array) => void,
  ): Promise<Running> {
    const { kernel, confiner } = ready;
    const { workspace, settings: { home } } = this.policy;
    if (!confinement.readOnly) await this.#makeWritable();
    const began = Date.now();
    const crossed = await this.#cross(kernel, confinement);
    const env = confiner.environment(confinement, crossed);
    const safeEnv = confiner.safeEnvironment(env);
    const { gitDesk } = confinement;
    const broker = gitDesk && await this.#openBroker();
    if (broker || kernel.network === "shared") {
      env.PATH = `${this.#scratch.seen(this.#scratch.shared)}/bin:${env.PATH}`;
    }
    const usesPnpm = /\bpnpm\b/.test(command) ||
      (!/\bnp[mx]\b/.test(command) && stat(join(workspace, "pnpm-lock.yaml")));
    const byFullPath = broker && /^[\w/.-]+$/.test(this.#find("git"))
      ? `${this.#find("git")}() { git "$@"; }; `
      : "";
    const launch = () =>
      confiner.launch(
        confinement,
        crossed,
        { ...env, ...usesPnpm && pnpmStore(env, home) },
        byFullPath,
      );
    const shell = this.#spares.take(launch());
    const patron = gitDesk && broker?.admit(shell.token, {
      desk: gitDesk,
      gitFolders: confinement.guarded.gitFolders.map((folder) => this.policy.seen(folder)),
      safeEnv,
      start: (program) => confiner.program(program, confinement, crossed),
    });

    const running = this.#follow(shell, confinement, command, onOutput);
    let exceeded: string | undefined;
    const unwatch = watchLimits(shell.pid, { ...this.settings.limits, disk: workspace }, (why) => {
      exceeded ??= why;
      running.kill();
    });
    const done = running.done.finally(async () => {
      unwatch();
      if (confinement.network || this.#fetching.delete(shell)) this.#caches.noteDownload(began);
      await patron?.dismiss();
      crossed.release();
      kernel.tidyAfter?.(confinement);
      const isPlain = crossed === NOTHING_CROSSED && !confinement.view && !confinement.background;
      if (isPlain && confinement.grants?.length === this.grants.length) this.#prepareNext(launch);
    });
    return { ...running, done: done.then((ended) => ({ ...ended, exceeded })) };
  }

  #prepareNext(launch: () => Launch): void {
    if (this.closed || process.platform !== "linux") return;
    try {
      this.#spares.stock(launch());
    } catch { /* The next command meets the same fault, and reports it. */ }
  }

  /**
   * Only what exists can be mounted. Done once, before any command could have put a link in the
   * way.
   */
  #makeWritable(): Promise<unknown> {
    return this.#writableMade ??= Promise.allSettled(
      this.policy.writable.filter((path) => !isWithin(path, this.policy.root)).map((folder) =>
        mkdir(folder, { recursive: true })
      ),
    );
  }

  #openBroker(): Promise<GitBroker | undefined> {
    // Without it `.git` is read-only, and a write says so.
    return this.#broker ??= import("./git/broker.ts")
      .then(({ GitBroker }) => GitBroker.open(this.#scratch, this.settings.git)).catch(() =>
        undefined
      );
  }

  async #cross(
    kernel: Kernel,
    { grants, network, byName, background }: Confinement,
  ): Promise<Crossed> {
    const crossings = {
      proxy: !network && (Boolean(byName) || granted(grants, "domains").length > 0),
      ports: network ? [] : granted(grants, "ports").map(Number),
      publish: network || !background ? [] : granted(grants, "publish").map(Number),
      sockets: granted(grants, "sockets").map((path) => this.policy.absolute(path)),
    };
    if (!Object.values(crossings).flat().some(Boolean)) return NOTHING_CROSSED;
    this.#bridges ??= import("./network/bridges.ts").then(({ Bridges }) =>
      new Bridges({
        scratch: this.#scratch,
        network: kernel.network,
        rules: this.#proxyRules(),
        lasts: (name) =>
          name === "proxy" ||
          granted(this.grants, "ports").some((port) => name === `ports ${port}`),
      })
    );
    return await (await this.#bridges).cross(crossings);
  }

  /**
   * The proxy cannot tell commands apart, so what one is granted holds for all that run beside it.
   */
  #proxyRules(): ProxyRules {
    const running = () => [...this.#running.values()];
    return {
      domains: () => {
        const grants = [...this.grants, ...running().flatMap(({ grants = [] }) => grants)];
        const local = granted(grants, "ports")
          .flatMap((port) => LOOPBACK_NAMES.map((name) => `${name}:${port}`));
        return [...granted(grants, "domains"), ...local];
      },
      privateDomains: this.settings.privateDomains,
      registries: this.policy.openings.registries(),
      record: (visit) => {
        for (const { onHost } of running()) onHost?.(visit);
        for (const shell of visit.refused ? [] : this.#running.keys()) this.#fetching.add(shell);
      },
    };
  }

  /** Stops every process. Synchronous, so that it can run while Terra exits. */
  close(): void {
    for (const shell of this.#running.keys()) shell.kill();
    this.#spares.close();
    this.#closing.abort(new Error("the session has ended"));
    for (const part of [this.#bridges, this.#broker]) part?.then((opened) => opened?.close());
    this.#caches.close();
    this.#scratch.remove();
  }
}

import { readdirSync } from "node:fs";
import type { AddressInfo, Server } from "node:net";
import { join } from "node:path";
import { codeOf, stat, TerraError } from "../../base/mod.ts";
import { quote } from "../../caging/mod.ts";
import { realPath } from "../../config/mod.ts";
import { helperCommand } from "../helper/command.ts";
import { forwarder, listening, toLoopback } from "../helper/relay.ts";
import type { Crossed, Kernel } from "../kernel.ts";
import type { Scratch } from "../scratch.ts";
import { createProxy, type ProxyRules } from "./proxy.ts";

/**
 * Above the ports that the kernel hands out, and none that a project's tests are likely to want.
 */
const PROXY_PORT = 61_080;

/** What one command needs to cross the sandbox's edge. */
export interface Crossings {
  proxy: boolean;
  ports: readonly number[];
  publish: readonly number[];
  sockets: readonly string[];
}

interface Bridge {
  server: Server;
  socket: string;
  relay?: Bun.Subprocess;
  /** What its relay does, and on which port. */
  inside?: ["in" | "out", number];
}

interface BridgeParts {
  scratch: Scratch;
  network: Kernel["network"];
  rules: ProxyRules;
  /** Whether a bridge is granted for the session, and so stays open. */
  lasts(name: string): boolean;
}

const socketsAt = (path: string): string[] =>
  (stat(path)?.isDirectory() ? readdirSync(path).map((name) => join(path, name)) : [path])
    .filter((one) => realPath(one, "/").info?.isSocket());

/**
 * The ways between the sandbox's network and the machine's. Each is a Unix socket, with a relay at
 * its inner end.
 */
export class Bridges {
  readonly #open = new Map<string, { bridge: Promise<Bridge>; users: number }>();

  constructor(private readonly around: BridgeParts) {}

  async cross({ proxy, ports, publish, sockets }: Crossings): Promise<Crossed> {
    const { network, scratch, rules } = this.around;
    const isShared = network === "shared";
    const taken: string[] = [];
    const release = () => taken.splice(0).forEach((name) => this.#leave(name));
    const take = (name: string, open: (socket: string) => Promise<Bridge>) => {
      taken.push(name);
      const file = `${Bun.hash(name).toString(36)}.sock`;
      const folder = name.startsWith("publish") ? scratch.published() : scratch.shared;
      const entry = this.#open.get(name) ?? { bridge: open(join(folder, file)), users: 0 };
      this.#open.set(name, entry);
      entry.users++;
      return entry.bridge;
    };
    try {
      const own = proxy
        ? await take("proxy", (socket) => this.#inward(createProxy(rules), socket, PROXY_PORT))
        : undefined;
      const bridges = await Promise.all(
        isShared ? [] : [
          ...ports.map((port) =>
            take(`ports ${port}`, (socket) => this.#inward(toLoopback(port), socket, port))
          ),
          ...publish.map((port) =>
            take(`publish ${port}`, (socket) => this.#outward(socket, port))
          ),
        ],
      );
      const served = await Promise.all(
        (isShared ? [] : sockets.flatMap(socketsAt)).map(async (path) => {
          const open = async (socket: string) => ({
            socket,
            server: await listening(forwarder({ path }), { path: socket }),
          });
          return [(await take(`sockets ${path}`, open)).socket, realPath(path, "/").real] as [
            string,
            string,
          ];
        }),
      );
      const proxyPort = own && (isShared ? (own.server.address() as AddressInfo).port : PROXY_PORT);
      const prelude = network === "own"
        ? [...own ? [own] : [], ...bridges].map((one) => this.#startText(one)).join("")
        : "";
      return { proxyPort, sockets: served, prelude, release };
    } catch (error) {
      for (const name of taken) this.#open.get(name)?.bridge.catch(() => this.#open.delete(name));
      release();
      throw error;
    }
  }

  #startText({ socket, inside: [direction, port] = ["in", 0] }: Bridge): string {
    const words = [
      ...this.around.scratch.helper(),
      direction,
      this.around.scratch.seen(socket),
      String(port),
    ];
    return `read -r _ < <(exec ${words.map(quote).join(" ")}); `;
  }

  async #inward(server: Server, socket: string, port: number): Promise<Bridge> {
    await listening(
      server,
      this.around.network === "shared" ? { host: "127.0.0.1", port: 0 } : { path: socket },
    );
    return this.#withRelay({ server, socket, inside: ["in", port] });
  }

  async #outward(socket: string, port: number): Promise<Bridge> {
    const server = await listening(forwarder({ path: socket }), { host: "127.0.0.1", port }).catch(
      (error) => {
        throw new TerraError(
          `Port ${port} cannot be published (${
            codeOf(error)
          }). Free it on this machine, or use another.`,
        );
      },
    );
    return this.#withRelay({ server, socket, inside: ["out", port] });
  }

  async #withRelay(bridge: Required<Omit<Bridge, "relay">>): Promise<Bridge> {
    const { network } = this.around;
    if (typeof network === "string") return bridge;
    const [direction, port] = bridge.inside;
    const relay = Bun.spawn([
      ...network,
      ...helperCommand(),
      direction,
      bridge.socket,
      String(port),
    ], {
      cwd: "/",
      env: {},
      stdio: ["ignore", "pipe", "ignore"],
      detached: true,
    });
    if (!(await relay.stdout.getReader().read()).done) return { ...bridge, relay };
    bridge.server.close();
    throw new TerraError(
      `Port ${port} is already in use inside the sandbox. Stop the background job that holds it.`,
    );
  }

  #leave(name: string): void {
    const entry = this.#open.get(name);
    if (entry && --entry.users === 0 && !this.around.lasts(name)) this.#shut(name);
  }

  #shut(name: string): void {
    this.#open.get(name)?.bridge.then(({ server, relay }) => {
      server.close();
      if (relay?.exitCode === null) process.kill(-relay.pid, "SIGKILL");
    }).catch(() => {});
    this.#open.delete(name);
  }

  close(): void {
    for (const name of this.#open.keys()) this.#shut(name);
  }
}

import { rmSync } from "node:fs";
import { connect, createServer, type NetConnectOpts, type Server } from "node:net";
import { join } from "node:path";
import { TerraError } from "../base/mod.ts";

/** The hidden subcommand with which the binary plays the sandbox's end of a granted port. */
const RELAY_COMMAND = "__relay";

function forwarder(to: NetConnectOpts): Server {
  return createServer({ allowHalfOpen: true }, (near) => {
    const far = connect({ ...to, allowHalfOpen: true });
    for (const [from, other] of [[near, far], [far, near]] as const) {
      from.on("error", () => other.destroy()).pipe(other);
    }
  });
}

/** Runs inside the sandbox's network: passes connections to `port` on to Terra's socket. */
export async function runRelay(port: string, socket: string, onReady: () => void): Promise<void> {
  const listen = (host: string) =>
    new Promise<boolean>((done) =>
      forwarder({ path: socket }).on("error", () => done(false)).listen(Number(port), host, () => done(true))
    );
  const [listening] = await Promise.all([listen("127.0.0.1"), listen("::1")]);
  if (!listening) process.exit(1);
  onReady();
}

/** Makes the host's loopback `port` appear in the sandbox. Returns what closes it again. */
export async function openPort(port: number, enter: string[], scratch: string): Promise<() => void> {
  const socket = join(scratch, `${port}.sock`);
  rmSync(socket, { force: true });
  const server = forwarder({ host: "localhost", port, autoSelectFamily: true });
  await new Promise<void>((done, fail) => server.on("error", fail).listen(socket, done));
  const self = Bun.main.startsWith("/$bunfs/") ? [RELAY_COMMAND] : [join(import.meta.dir, "relay_main.ts")];
  const relay = Bun.spawn([...enter, process.execPath, ...self, String(port), socket], {
    cwd: "/",
    env: {},
    stdio: ["ignore", "pipe", "ignore"],
    detached: true,
  });
  const close = () => {
    server.close();
    if (relay.exitCode === null) process.kill(-relay.pid, "SIGKILL");
  };
  if (!(await relay.stdout.getReader().read()).done) return close;
  server.close();
  throw new TerraError(`Port ${port} is already in use inside the sandbox. Stop the background job that holds it.`);
}

import { rmSync, writeSync } from "node:fs";
import {
  connect,
  createServer,
  type ListenOptions,
  type NetConnectOpts,
  type Server,
  type Socket,
} from "node:net";

export function joinSockets(near: Socket, far: Socket): void {
  for (const [from, other] of [[near, far], [far, near]] as const) {
    from.on("error", () => other.destroy()).pipe(other);
  }
}

export const forwarder = (to: NetConnectOpts): Server =>
  createServer(
    { allowHalfOpen: true },
    (near) => joinSockets(near, connect({ ...to, allowHalfOpen: true })),
  );

export const listening = (server: Server, at: ListenOptions): Promise<Server> =>
  new Promise((done, fail) => server.on("error", fail).listen(at, () => done(server)));

export const toLoopback = (port: number): Server =>
  forwarder({ host: "localhost", port, autoSelectFamily: true });

/**
 * Runs inside the sandbox's network. `in` passes connections to `port` on to Terra's socket, and
 * `out` the other way.
 */
export async function runRelay(
  direction: "in" | "out",
  socket: string,
  port: number,
): Promise<void> {
  if (direction === "out") rmSync(socket, { force: true });
  const [first] = await Promise.allSettled(
    direction === "in"
      ? ["127.0.0.1", "::1"].map((host) => listening(forwarder({ path: socket }), { host, port }))
      : [listening(toLoopback(port), { path: socket })],
  );
  if (first?.status !== "fulfilled") process.exit(1);
  writeSync(1, "\n");
}

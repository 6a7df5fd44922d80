import { once } from "node:events";
import { type AddressInfo, connect, createServer, type ListenOptions } from "node:net";
import { writeSync } from "node:fs";
import { listening } from "./relay.ts";

const GREETING = "hello";

async function answersAt(place: ListenOptions): Promise<boolean> {
  const server = await listening(createServer((socket) => socket.end(GREETING)), place);
  const address = server.address() as AddressInfo | string;
  const client = typeof address === "string" ? connect(address) : connect(address.port, place.host);
  const [heard] = await once(client, "data");
  server.close();
  return String(heard) === GREETING;
}

/** For `terra doctor`: does as a test that starts a server would, on any free port and on a socket. */
export async function runEcho(socket: string): Promise<never> {
  try {
    const isHeard = await answersAt({ host: "127.0.0.1", port: 0 }) &&
      await answersAt({ path: socket });
    process.exit(isHeard ? 0 : 1);
  } catch (error) {
    writeSync(2, `${error}\n`);
    process.exit(1);
  }
}

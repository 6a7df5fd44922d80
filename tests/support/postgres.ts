import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";
import { lacks } from "./project.ts";

const SERVER = process.env.TERRA_TEST_POSTGRES;

export const noPostgres = lacks("PostgreSQL (TERRA_TEST_POSTGRES)", SERVER);

/** The URL of a new, empty database on the throwaway server. */
export async function freshDatabase() {
  await using admin = new Bun.SQL(`${SERVER}/postgres`);
  const name = `test_${crypto.randomUUID().replaceAll("-", "")}`;
  await admin.unsafe(`CREATE DATABASE ${name}`);
  return `${SERVER}/${name}`;
}

/** A way to the database at `url` that can be cut, as by a restart. */
export async function breakableLine(url) {
  const { hostname, port } = new URL(url);
  const open = new Set<Socket>();
  let downUntil = 0;
  const server = createServer((client) => {
    if (Date.now() < downUntil) return client.destroy();
    const database = connect(Number(port), hostname);
    for (const [from, to] of [[client, database], [database, client]]) {
      open.add(from);
      from.on("error", () => {}).on("close", () => to.destroy()).pipe(to);
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: url.replace(`:${port}/`, `:${server.address().port}/`),
    cut(ms) {
      downUntil = Date.now() + ms;
      for (const socket of open) socket.destroy();
    },
    [Symbol.dispose]: () => server.close(),
  };
}

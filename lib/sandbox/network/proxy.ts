import { createServer, type Server, type Socket } from "node:net";
import { messageOf } from "../../base/mod.ts";
import { matchesDomain, PUBLIC_HOSTS } from "../../config/mod.ts";
import type { Visit } from "../confinement.ts";
import { joinSockets } from "../helper/relay.ts";
import { headFor, parseRequest, ProxyRefusal, type ProxyRequest } from "./request.ts";
import { isLocalName, type Route, routeFor } from "./route.ts";

const LONGEST_HEAD = 64_000;
const HEAD_TIMEOUT_MS = 30_000;
const MOST_CONNECTIONS = 512;

export interface ProxyRules {
  domains(): readonly string[];
  privateDomains: readonly string[];
  /** Those that the user's tools are set to download from. They count as public. */
  registries: readonly string[];
  /** If it throws, nothing is reached. */
  record(visit: Visit): void;
}

/** The head, and the bytes that came with it. The socket is left paused. */
function readHead(socket: Socket): Promise<{ head: string; rest: Buffer }> {
  return new Promise((done, fail) => {
    let bytes = Buffer.alloc(0);
    const take = (more: Buffer) => {
      bytes = Buffer.concat([bytes, more]);
      const end = bytes.indexOf("\r\n\r\n");
      if (end < 0 && bytes.length <= LONGEST_HEAD) return;
      socket.off("data", take).setTimeout(0).pause();
      if (end < 0) fail(new ProxyRefusal(431, "the request's head is over 64 kB"));
      else done({ head: bytes.toString("latin1", 0, end), rest: bytes.subarray(end + 4) });
    };
    socket.setTimeout(HEAD_TIMEOUT_MS, () => socket.destroy());
    socket.on("data", take).once(
      "end",
      () => fail(new ProxyRefusal(400, "the request is cut short")),
    );
  });
}

/** One request's body and no more, since what follows could name another host. */
function passBody(client: Socket, far: Socket, first: Buffer, length: number): void {
  let left = length;
  const pass = (bytes: Buffer) => {
    const part = bytes.subarray(0, left);
    left -= part.length;
    if (part.length > 0 && !far.write(part)) client.pause();
  };
  pass(first);
  far.on("drain", () => client.resume()).on("error", () => client.destroy()).pipe(client);
  client.on("data", pass).resume();
}

async function admit(request: ProxyRequest, rules: ProxyRules): Promise<Route> {
  const { host, port } = request;
  // A name that is not granted is not even looked up: the question itself could carry data out.
  const domains = rules.domains();
  const takesPublic = domains.includes(PUBLIC_HOSTS.value);
  const registries = takesPublic ? rules.registries : [];
  const isNamed = matchesDomain([...domains, ...registries], host, port);
  // Whoever grants a name such as `nexus`, or an address, means a private one.
  const mayBePrivate = matchesDomain([...rules.privateDomains, ...registries], host, port) ||
    (isNamed && isLocalName(host));
  const isGranted = isNamed || (takesPublic && (mayBePrivate || !isLocalName(host)));
  const route = isGranted ? await routeFor(request, mayBePrivate) : undefined;
  const refused = isGranted ? "private" : "ungranted";
  rules.record({ host, port, ...(!route && { refused }) });
  if (route) return route;
  throw new ProxyRefusal(
    403,
    isGranted ? `${host} leads to a private address` : `${host} is not in sandbox.domains`,
  );
}

async function serve(client: Socket, rules: ProxyRules): Promise<void> {
  const { head, rest } = await readHead(client);
  const request = parseRequest(head);
  const route = await admit(request, rules);
  const far = await route.open();
  if (client.destroyed) return void far.destroy();
  client.on("close", () => far.destroy());
  if (request.plain || route.upstream) far.write(headFor(request, route.upstream), "latin1");
  if (request.plain) return passBody(client, far, rest, request.plain.bodyLength);
  if (route.upstream) {
    // Nothing of the client's goes on until the tunnel stands, or the other proxy would read it as
    // a request.
    const answer = await readHead(far);
    const status = answer.head.split("\r\n")[0] ?? "";
    if (!/^HTTP\/1\.. 2/.test(status)) {
      throw new ProxyRefusal(502, `the user's own proxy answered ${status}`);
    }
    if (answer.rest.length > 0) far.unshift(answer.rest);
  }
  client.write("HTTP/1.1 200 Connection established\r\n\r\n");
  far.write(rest);
  joinSockets(client, far);
}

function refuse(client: Socket, error: unknown): void {
  const status = error instanceof ProxyRefusal ? error.status : 502;
  // Many clients show only the status line.
  const text = `Terra's sandbox: ${messageOf(error).replace(/[^ -~]/g, "").slice(0, 400)}`;
  const headers = `Content-Type: text/plain\r\nContent-Length: ${
    text.length + 1
  }\r\nConnection: close`;
  client.resume().end(`HTTP/1.1 ${status} ${text}\r\n${headers}\r\n\r\n${text}\n`);
}

/** An HTTP proxy that reaches only the granted names. */
export function createProxy(rules: ProxyRules): Server {
  const server = createServer({ allowHalfOpen: true }, (client) => {
    serve(client.on("error", () => client.destroy()), rules).catch((error) =>
      refuse(client, error)
    );
  });
  server.maxConnections = MOST_CONNECTIONS;
  return server;
}

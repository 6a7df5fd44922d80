import { lookup } from "node:dns/promises";
import { connect, isIP, type Socket } from "node:net";
import { isLoopbackHost } from "../../base/mod.ts";
import { matchesDomain } from "../../config/mod.ts";
import { ProxyRefusal, type ProxyRequest } from "./request.ts";

const CONNECT_TIMEOUT_MS = 30_000;

const LOCAL_NAME = /^[^.]*$|\.(localhost|local|internal|lan|corp|home\.arpa|test)$/;

/** Ranges that no network uses, which VPNs and mirrors hand out for public names. */
const STAND_IN = /^(198\.1[89]|192\.0\.2|198\.51\.100|203\.0\.113)\./;

/**
 * Where to connect. `upstream` is set if that is the user's own proxy, and holds the headers that
 * it wants.
 */
export interface Route {
  open(): Promise<Socket>;
  upstream?: string[];
}

const variable = (name: string) => process.env[name] || process.env[name.toUpperCase()];
const unbracketed = (host: string) => host.replace(/^\[|\]$/g, "");

export const isLocalName = (host: string): boolean =>
  isIP(unbracketed(host)) !== 0 || LOCAL_NAME.test(host);

function usersProxyFor({ host, port, plain }: ProxyRequest): URL | undefined {
  const address = variable(plain ? "http_proxy" : "https_proxy") || variable("all_proxy");
  const exempt = (variable("no_proxy") ?? "").toLowerCase().split(/[\s,]+/).map((entry) =>
    entry.replace(/^\*?\./, "")
  );
  const isExempt = exempt.includes("*") ||
    matchesDomain(exempt.flatMap((name) => [name, `*.${name}`]), host, port);
  if (!address || isExempt || isLoopbackHost(host)) return undefined;
  const url = URL.parse(address.includes("://") ? address : `http://${address}`);
  if (url?.protocol === "http:" || url?.protocol === "https:") return url;
  throw new ProxyRefusal(
    502,
    "the user's own proxy is not an HTTP one, so this needs network: true",
  );
}

function opened(socket: Socket, event = "connect"): Promise<Socket> {
  return new Promise((done, fail) => {
    socket.setTimeout(CONNECT_TIMEOUT_MS, () => socket.destroy(new Error("it did not answer")));
    socket.on("error", fail).once(event, () => done(socket.setTimeout(0)));
  });
}

function throughProxy({ protocol, hostname, port, username, password }: URL): Route {
  const host = unbracketed(hostname);
  const login = Buffer.from(decodeURIComponent(`${username}:${password}`)).toString("base64");
  const open = async () =>
    protocol === "https:"
      ? opened(
        (await import("node:tls")).connect({ host, port: Number(port || 443) }),
        "secureConnect",
      )
      : opened(connect({ host, port: Number(port || 80), allowHalfOpen: true }));
  return { open, upstream: username ? [`Proxy-Authorization: Basic ${login}`] : [] };
}

/**
 * The name is resolved once, so that a second answer cannot lead elsewhere. `undefined` if it leads
 * where it may not.
 */
export async function routeFor(
  request: ProxyRequest,
  mayBePrivate: boolean,
): Promise<Route | undefined> {
  const proxy = usersProxyFor(request);
  if (proxy) return throughProxy(proxy);
  const { port } = request;
  const host = unbracketed(request.host);
  const addresses = (await lookup(host, { all: true })).map(({ address }) => address);
  const { default: ipaddr } = await import("ipaddr.js");

  const isPrivate = (address: string) =>
    ipaddr.process(address).range() !== "unicast" && !STAND_IN.test(address);
  if (!mayBePrivate && addresses.some(isPrivate)) return undefined;
  const [first, ...others] = addresses.sort((a, b) => isIP(a) - isIP(b))
    .map((address) => () => opened(connect({ host: address, port, allowHalfOpen: true })));
  return first && { open: () => others.reduce((tried, next) => tried.catch(next), first()) };
}

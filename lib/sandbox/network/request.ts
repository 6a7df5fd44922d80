import { hostIn } from "../../config/mod.ts";

export interface ProxyRequest {
  host: string;
  port: number;
  /** Absent for a CONNECT. */
  plain?: { method: string; url: URL; headers: string[]; bodyLength: number };
}

/** What the proxy itself answers. */
export class ProxyRefusal extends Error {
  constructor(readonly status: number, message: string) {
    super(message);
  }
}

const REQUEST_LINE = /^([A-Z]{1,20}) ([!-~]+) HTTP\/1\.[01]$/;
/** A name with no empty label, or an IPv6 address. */
const HOST = /^(?!.*\.\.)\w[\w.-]{0,253}$|^\[/;
const HEADER = /^[\w!#$%&'*+.^`|~-]+:[\t -~\x80-\xff]*$/;
/** These are between the client and the proxy, or are written anew. */
const OWN_HEADERS = /^(host|connection|keep-alive|upgrade|proxy-[\w-]+):/i;

function bodyLengthOf(headers: string[]): number {
  // Behind a body of unknown length, a second request could hide for another host.
  if (headers.some((line) => /^transfer-encoding:/i.test(line))) {
    throw new ProxyRefusal(411, "over plain HTTP a body needs a Content-Length. Use HTTPS");
  }
  const [length = "0", second] = headers.filter((line) => /^content-length:/i.test(line)).map((
    line,
  ) => line.slice(15).trim());
  if (second !== undefined || !/^\d{1,15}$/.test(length)) {
    throw new ProxyRefusal(400, "the Content-Length is malformed");
  }
  return Number(length);
}

/** Reads a request's head, without its blank line. */
export function parseRequest(head: string): ProxyRequest {
  const [first = "", ...headers] = head.split("\r\n");
  const [, method, target = ""] = REQUEST_LINE.exec(first) ?? [];
  const [, name, tunnelPort] = method === "CONNECT" && /^([^/@?#\\]+):(\d{1,5})$/.exec(target) ||
    [];
  const url = URL.parse(method === "CONNECT" ? `http://${name ?? ""}` : target);
  const port = Number(tunnelPort ?? (url?.port || 80));
  const isSound = method && url?.protocol === "http:" && HOST.test(url.hostname) &&
    port > 0 && port < 65536 && headers.every((line) => HEADER.test(line));
  if (!isSound) throw new ProxyRefusal(400, "that is no request for a proxy");
  if (tunnelPort) return { host: hostIn(url), port };
  const plain = {
    method,
    url,
    headers: headers.filter((line) => !OWN_HEADERS.test(line)),
    bodyLength: bodyLengthOf(headers),
  };
  return { host: hostIn(url), port, plain };
}

/** The head to send on: to the host itself, or with `upstream`'s headers to another proxy. */
export function headFor({ host, port, plain }: ProxyRequest, upstream?: string[]): string {
  const path = plain &&
    `${upstream ? plain.url.origin : ""}${plain.url.pathname}${plain.url.search}`;
  const lines = plain
    ? [
      `${plain.method} ${path} HTTP/1.1`,
      `Host: ${plain.url.host}`,
      "Connection: close",
      ...plain.headers,
    ]
    : [`CONNECT ${host}:${port} HTTP/1.1`, `Host: ${host}:${port}`];
  return [...lines, ...upstream ?? [], "", ""].join("\r\n");
}

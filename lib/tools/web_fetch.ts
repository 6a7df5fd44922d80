import * as z from "zod";
import { byteSize, TerraError } from "../base/mod.ts";
import { defineTool, type Tool } from "../executor/mod.ts";

const PAGE_LIMIT = 5_000_000;
const TIMEOUT_MS = 30_000;
const MOST_REDIRECTS = 5;

/** Replaced in tests, which must not leave this machine. */
export interface Network {
  resolve(host: string): Promise<string[]>;
  fetch(url: URL, init: BunFetchRequestInit): Promise<Response>;
}

const internet: Network = {
  async resolve(host) {
    const { lookup } = await import("node:dns/promises");
    return (await lookup(host, { all: true })).map(({ address }) => address);
  },
  fetch,
};

/**
 * Connects to the very address that was checked, so that a second answer from DNS cannot lead
 * elsewhere.
 */
async function get(url: URL, network: Network, signal: AbortSignal): Promise<Response> {
  const { default: ipaddr } = await import("ipaddr.js");
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const addresses = ipaddr.isValid(host) ? [host] : await network.resolve(host);
  const inward = addresses.find((address) => ipaddr.process(address).range() !== "unicast");
  const address = addresses.find((one) => !one.includes(":")) ?? addresses[0];
  if (inward || !address) {
    throw new TerraError(
      `${url.host} is ${
        inward ? `a private or reserved address (${inward})` : "unknown"
      }. web_fetch reaches only the public web.`,
    );
  }
  const pinned = new URL(url);
  pinned.hostname = address.includes(":") ? `[${address}]` : address;
  return network.fetch(pinned, {
    signal,
    redirect: "manual",
    headers: { host: url.host, "user-agent": "terra" },
    tls: { serverName: host },
  });
}

async function textOf(response: Response): Promise<string> {
  const type = response.headers.get("content-type") ?? "text/plain";
  if (!/^text\/|json|xml|javascript/.test(type)) throw new TerraError(`It is ${type}, not text.`);
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    if ((size += chunk.length) > PAGE_LIMIT) {
      throw new TerraError("The page is larger than the limit of 5 MB.");
    }
    chunks.push(chunk);
  }
  const text = new TextDecoder((/charset="?([\w-]+)/i.exec(type)?.[1] ?? "utf-8") as Bun.Encoding)
    .decode(
      Buffer.concat(chunks),
    );
  return type.includes("html") ? (await import("@mdream/js")).htmlToMarkdown(text).trim() : text;
}

export const webFetch = (network = internet): Tool =>
  defineTool({
    name: "web_fetch",
    description: "Fetch a public web page as Markdown.",
    input: z.object({
      url: z.string().max(4000).refine(
        (url) => /^https?:\/\//i.test(url) && URL.canParse(url),
        "must be an http or https URL",
      ),
    }),
    action: ({ url }) => ({ kind: "fetch", url }),
    subject: ({ url }) => url,
    async run(input, context) {
      const signal = AbortSignal.any([context.signal, AbortSignal.timeout(TIMEOUT_MS)]);
      let url = new URL(input.url);
      for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
        const response = await get(url, network, signal);
        const location = response.status >= 300 && response.status < 400 &&
          response.headers.get("location");
        if (!location) {
          const text = await textOf(response);
          return {
            text: response.ok ? text : `HTTP ${response.status}\n${text}`,
            summary: `${response.status}, ${byteSize(text.length)}`,
            error: !response.ok,
          };
        }
        const next = new URL(location, url);
        // The user approved one host. Another goes through the cages as a new call.
        if (next.host !== url.host || !/^https?:$/.test(next.protocol)) {
          return {
            text: `It redirects to ${next}. Fetch that if you need it.`,
            summary: "redirects",
          };
        }
        url = next;
      }
      throw new TerraError("It redirects too many times.");
    },
  });

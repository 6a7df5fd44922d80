import { codeOf, messageOf, parseJson } from "../../base/mod.ts";
import type { Endpoint } from "../endpoint.ts";
import type { Fetch, Protocol } from "../protocols/protocol.ts";
import type { CallOptions, Reply } from "../provider.ts";
import { classify, ProviderError } from "./errors.ts";
import { readEvents } from "./stream.ts";

export class Unreachable extends ProviderError {}

/** One request, with no retry. Every way that it can fail becomes a `ProviderError`, or the caller's abort. */
export async function attempt(
  protocol: Protocol,
  endpoint: Endpoint,
  body: Record<string, unknown>,
  options: CallOptions,
): Promise<Reply> {
  const { host } = new URL(endpoint.url);
  const silence = new AbortController();
  const idle = setTimeout(() => silence.abort(), endpoint.idleSeconds * 1000);
  const signal = AbortSignal.any([options.signal, silence.signal]);
  let response: Response | undefined;
  let cause: unknown;
  const transport: Fetch = async (url, init) => {
    // The SDKs add headers from variables that were meant for their own vendor. Only Terra's are sent.
    const headers = { "content-type": "application/json", "user-agent": "terra", ...protocol.headers(endpoint) };
    // Bun's own five-minute limit would cut off a slow local model; a redirect would carry the key elsewhere.
    const request = { method: "POST", body: init?.body, headers, signal, redirect: "manual", timeout: false } as const;
    response = await fetch(url, request).catch((error) => Promise.reject(cause = error));
    // The SDKs lose the cause in some error bodies, so the response is read here, whatever its status.
    return new Response();
  };
  try {
    await protocol.send(body, endpoint, transport, signal);
    if (!response) throw new Error("no response");
    if (!response.ok) {
      const text = (await response.text()).slice(0, 100_000);
      throw classify(host, response.status, parseJson(text) ?? text, response.headers);
    }
    const assembly = protocol.assemble(options.onText);
    await readEvents(response, host, () => idle.refresh(), assembly.add);
    const reply = assembly.finish();
    if (!reply) throw new ProviderError(`The reply from ${host} broke off.`, "retry");
    return reply;
  } catch (error) {
    options.signal.throwIfAborted();
    if (error instanceof ProviderError) throw error;
    if (silence.signal.aborted) {
      throw new ProviderError(`${host} was silent for ${endpoint.idleSeconds} s (provider.idle_timeout_s).`, "retry");
    }
    const reason = codeOf(cause ?? error) ?? messageOf(cause ?? error);
    if (response) throw new ProviderError(`The connection to ${host} broke (${reason}).`, "retry");
    throw new Unreachable(
      `Cannot reach ${endpoint.url} (${reason}). Check that it is running, and the base URL.`,
      "retry",
    );
  } finally {
    clearTimeout(idle);
  }
}

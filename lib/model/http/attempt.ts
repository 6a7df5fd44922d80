import { codeOf, messageOf, parseJson, proxyChoice } from "../../base/mod.ts";
import type { Endpoint } from "../endpoint.ts";
import type { Protocol } from "../protocols/protocol.ts";
import type { CallOptions, Reply } from "../provider.ts";
import { withoutQuery, withPath } from "../url.ts";
import { classify, ProviderError } from "./errors.ts";
import { readEvents } from "./stream.ts";

export class Unreachable extends ProviderError {}

const BAD_CERTIFICATE = /CERT|UNABLE_TO_VERIFY|UNABLE_TO_GET_ISSUER/;

/** No wait mends this. */
function certificateFault(host: string, code: string): ProviderError {
  const remedy = /EXPIRED|NOT_YET_VALID|ALTNAME/.test(code)
    ? "Check the base URL and this machine's clock"
    : "If your company signs it, set NODE_EXTRA_CA_CERTS to the PEM file of that authority";
  return new ProviderError(
    `The certificate of ${host} is not trusted (${code}). ${remedy}.`,
    "stop",
  );
}

/**
 * One request, with no retry. Every way that it can fail becomes a `ProviderError`, or the caller's
 * abort.
 */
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
  try {
    const headers = {
      "content-type": "application/json",
      "user-agent": "terra",
      ...protocol.headers(endpoint),
      ...endpoint.headers,
    };
    // Bun's own five-minute limit would cut off a slow local model; a redirect would carry the key
    // elsewhere.
    const settings = {
      method: "POST",
      headers,
      signal,
      redirect: "manual",
      timeout: false,
    } as const;
    response = await fetch(withPath(endpoint.url, protocol.path), {
      ...settings,
      ...proxyChoice(endpoint.url),
      body: JSON.stringify(body),
    });
    if (!response.ok) {
      const text = (await response.text()).slice(0, 100_000);
      throw classify(host, response.status, parseJson(text) ?? text, response.headers);
    }
    const assembly = protocol.assemble(options, endpoint.quirks);
    await readEvents(response, host, () => idle.refresh(), assembly.add);
    const reply = assembly.finish();
    if (!reply) throw new ProviderError(`The reply from ${host} broke off.`, "retry");
    return reply;
  } catch (error) {
    options.signal.throwIfAborted();
    if (error instanceof ProviderError) throw error;
    if (silence.signal.aborted) {
      throw new ProviderError(
        `${host} was silent for ${endpoint.idleSeconds} s, keep-alives aside (provider.idle_timeout_s).`,
        "retry",
      );
    }
    const reason = codeOf(error) ?? messageOf(error);
    if (response) throw new ProviderError(`The connection to ${host} broke (${reason}).`, "retry");
    if (BAD_CERTIFICATE.test(reason)) throw certificateFault(host, reason);
    throw new Unreachable(
      `Cannot reach ${
        withoutQuery(endpoint.url)
      } (${reason}). Check that it is running, and the base URL.`,
      "retry",
    );
  } finally {
    clearTimeout(idle);
  }
}

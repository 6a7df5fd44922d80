import { Octokit } from "@octokit/core";
import { paginateRest } from "@octokit/plugin-paginate-rest";
import { throttling } from "@octokit/plugin-throttling";
import { addAbortListener } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import * as z from "zod";
import {
  clip,
  isRecord,
  Masker,
  messageOf,
  parseJson,
  proxyChoice,
  TerraError,
} from "../../base/mod.ts";
import { type ForgeAddress, isGitHubsOwn } from "../address.ts";
import type { Credential } from "../token.ts";

const Client = Octokit.plugin(paginateRest, throttling);
const REQUEST_MS = 60_000;
const MOST_WAITS = 5;
const USUAL_WAIT_SECONDS = 60;

type Parameters = Record<string, unknown>;
type Throttle = NonNullable<ConstructorParameters<typeof Octokit>[0]>["throttle"];

export class ForgeError extends TerraError {
  /** `code` is the HTTP status, or 0 if there was no answer. */
  constructor(message: string, readonly code: number) {
    super(message);
  }
}

/** For `catch`: one of these statuses is an answer, and no failure. */
export const absentOn = (...codes: number[]) => (error: unknown): undefined => {
  if (error instanceof ForgeError && codes.includes(error.code)) return undefined;
  throw error;
};

export interface ApiOptions {
  credential: Credential;
  signal: AbortSignal;
  /** Is told of each wait. */
  say(text: string): void;
}

/** GitHub asks for seconds between writes. A server of one's own does not. */
const unpaced = { key: () => ({ schedule: () => Promise.resolve() }) };

/** One repository's REST API. A route is a method and a path, in which `~` is the repository. */
export class ForgeApi {
  readonly #client: InstanceType<typeof Client>;
  #onAccepted: (() => void) | undefined;
  #time = 0;

  constructor(readonly address: ForgeAddress, private readonly options: ApiOptions) {
    const { credential } = options;
    const onLimit = (seconds: number, _request: unknown, _client: unknown, waits: number) =>
      this.#agreesToWait(seconds, waits);
    const pace = isGitHubsOwn(address.web) ? {} : { write: unpaced, notifications: unpaced };
    const silent = () => {};
    this.#onAccepted = credential.token === undefined ? undefined : credential.onAccepted;
    this.#client = new Client({
      baseUrl: address.api,
      auth: credential.token,
      userAgent: "terra",
      log: { debug: silent, info: silent, warn: silent, error: silent },
      request: { fetch: (url: string, init: RequestInit) => this.#fetch(url, init) },
      throttle: { onRateLimit: onLimit, onSecondaryRateLimit: onLimit, ...pace } as Throttle,
    });
  }

  get time(): number {
    return this.#time;
  }

  async call<T>(route: string, shape: z.ZodType<T>, parameters: Parameters = {}): Promise<T> {
    const ask = async () => (await this.#client.request(...this.#request(route, parameters))).data;
    return await this.#answer(route, shape, ask);
  }

  /** Every page. `key` names the list, where a page is an object. */
  list<T>(
    route: string,
    item: z.ZodType<T>,
    parameters: Parameters = {},
    key?: string,
  ): Promise<T[]> {
    const size = this.address.kind === "github" ? { per_page: 100 } : { limit: 50 };
    return this.#answer(route, z.array(item), async () => {
      const request = this.#request(route, { ...size, ...parameters });
      const pages: unknown[] = [];
      for await (const { data } of this.#client.paginate.iterator(...request)) {
        pages.push((key && isRecord(data) ? data[key] : data) ?? []);
      }
      return pages.flat();
    });
  }

  graphql<T>(query: string, shape: z.ZodType<T>, variables: Parameters): Promise<T> {
    return this.#answer("POST /graphql", shape, () => this.#client.graphql(query, variables));
  }

  /** A page of the site, as a visitor sees it. */
  async visit(path: string): Promise<unknown> {
    const { web, owner, repo } = this.address;
    const reply = await this.#fetch(`${web}/${owner}/${repo}${path}`, { redirect: "manual" });
    return reply.ok ? parseJson(await reply.text()) : undefined;
  }

  #request(route: string, parameters: Parameters): [string, Parameters] {
    const { owner, repo } = this.address;
    if (!route.includes("~")) return [route, parameters];
    return [route.replace("~", "/repos/{owner}/{repo}"), { owner, repo, ...parameters }];
  }

  #agreesToWait(seconds: number, waits: number): boolean {
    if (waits >= MOST_WAITS) return false;
    const until = new Date(Date.now() + seconds * 1000).toTimeString().slice(0, 8);
    this.options.say(`${this.address.web} limits the rate of requests. Waiting until ${until}.`);
    return true;
  }

  async #fetch(address: string, init: RequestInit): Promise<Response> {
    const { signal } = this.options;
    // The address of the next page comes from the server, which may know itself by another name.
    const { pathname, search } = new URL(address);
    const url = new URL(this.address.api).origin + pathname + search;
    for (let waits = 0;; waits++) {
      const limit = AbortSignal.any([signal, AbortSignal.timeout(REQUEST_MS)]);
      const reply = await fetch(url, { ...init, signal: limit, ...proxyChoice(url) });
      this.#time = Date.parse(reply.headers.get("date") ?? "") || this.#time;
      // The plug-in knows GitHub's limits. Before a Gitea, it is a proxy that sets one.
      if (reply.status !== 429 || this.address.kind === "github") return reply;
      const seconds = Number(reply.headers.get("retry-after")) || USUAL_WAIT_SECONDS;
      if (!this.#agreesToWait(seconds, waits)) return reply;
      await delay(seconds * 1000, undefined, { signal });
    }
  }

  async #answer<T>(route: string, shape: z.ZodType<T>, ask: () => Promise<unknown>): Promise<T> {
    const { signal } = this.options;
    signal.throwIfAborted();
    // The plug-in's wait cannot be cut short, so it is left behind.
    const stopped = Promise.withResolvers<never>();
    using _listening = addAbortListener(signal, () => stopped.reject(signal.reason));
    const data = await Promise.race([ask(), stopped.promise]).catch((error) => {
      throw signal.aborted ? signal.reason : this.#explained(route, error);
    });
    const parsed = shape.safeParse(data);
    if (!parsed.success) {
      const problem = clip(z.prettifyError(parsed.error), 200);
      throw new ForgeError(
        `${this.address.web} did not answer ${route} as ${this.address.kind} does (${problem}). Check TERRA_FORGE and TERRA_FORGE_URL.`,
        0,
      );
    }
    this.#onAccepted?.();
    this.#onAccepted = undefined;
    return parsed.data;
  }

  #explained(route: string, error: unknown): ForgeError {
    const { web, owner, repo } = this.address;
    const { credential } = this.options;
    const answered = isRecord(error) && isRecord(error.response) ? error.response : undefined;
    const code = Number(answered?.status ?? 0);
    const words = clip(messageOf(error).replace(/ - https?:\S+$/, ""), 300);
    const said = credential.token ? words.replaceAll(credential.token, Masker.MARK) : words;
    const asked = `${route.split(" ")[0]} ${
      URL.parse(`${answered?.url}`)?.pathname ?? route.split(" ")[1]
    }`;
    const failure = (text: string) => new ForgeError(text, code);
    if (!answered) return failure(`${web} cannot be reached (${said}). Try again.`);
    if (code === 429 || /rate limit/i.test(said)) {
      return new ForgeError(`${web} still limits the rate of requests. Try again later.`, 429);
    }
    if (![401, 403, 404].includes(code)) return failure(`${web} refused ${asked}: ${said}`);
    if (credential.token === undefined) {
      return failure(
        `There is no token for ${web}, and ${asked} failed without one. ${credential.remedy}`,
      );
    }
    const token = `the token from ${credential.source}`;
    if (code === 401) return failure(`${web} does not accept ${token}. Make a new one.`);
    if (code === 404) {
      return failure(`${web} has nothing at ${asked}, or ${token} may not see it.`);
    }
    return failure(
      `${web} does not let ${token} ${asked} (${said}). It must be able to write the contents, issues, pull requests and statuses of ${owner}/${repo}.`,
    );
  }
}

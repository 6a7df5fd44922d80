import { mkdirSync } from "node:fs";
import { join } from "node:path";
import manifest from "../../../../package.json" with { type: "json" };
import { isRecord, messageOf, TerraError } from "../../../base/mod.ts";
import type { Places, Settings } from "../../../config/mod.ts";
import {
  type FromExtension,
  fromExtension,
  type Of,
  Pending,
  type ToExtension,
  toExtension,
} from "../wire/mod.ts";
import { Child, within } from "./child.ts";
import { command, configOf, type Installed } from "./manifest.ts";
import { Offer } from "./offer.ts";
import { Secrets } from "./secrets.ts";

const PROTOCOL = 6;
const HELLO_MS = 10_000;
const BOOTSTRAP_MS = 600_000;
/** `ready` may never come: silence stands for it. */
const SILENCE_MS = 250;
const READY_MS = 3000;
const MOST_REQUESTS = 64;
const EVENTS =
  "session_start session_end user_message assistant_message turn_start turn_end run_end tool_call " +
  "tool_result workspace_changed compact_start transcript_compacted";

/** Each request to an extension, with its reply and the seconds that it may take. */
const REQUESTS = {
  tool_call: ["tool_result", 60],
  command_invoked: ["command_response", 60],
  event_intercept: ["event_intercept_response", 5],
} as const;
type ExtensionRequest = typeof REQUESTS;

type SessionRequest = Of<FromExtension, "host_tool_call" | "list_sessions" | "read_session">;
type SecretRequest = Of<FromExtension, `secret_${string}`>;

/** What the session that an extension works for does with its frames. */
export interface HostServices {
  answer(request: SessionRequest, from: RunningExtension): Promise<ToExtension>;
  /** For the user's eyes: notes, panels and submitted prompts. */
  show(frame: FromExtension, from: RunningExtension): void;
}

export interface HostSurroundings {
  places: Places;
  settings: Settings;
  provider: string;
  model: string;
  notice(level: "info" | "warn", text: string): void;
}

/** One extension's process, from its handshake to its end. */
export class RunningExtension {
  readonly name: string;
  readonly offer = new Offer();
  /** Secret values that it has been given, which the model must not see. */
  readonly secrets = new Set<string>();
  readonly child: Child;
  /** Whether it came up. */
  readonly started: Promise<boolean>;
  alive = true;
  #services: HostServices | undefined;
  #onChat: ((frame: Of<FromExtension, "chat" | "chat_down">) => void) | undefined;
  readonly #pending: Pending<FromExtension>;
  readonly #config: Record<string, unknown>;
  readonly #ready = Promise.withResolvers<boolean>();
  #phase: "greeting" | "registering" | "running" | "stopping" = "greeting";
  #phaseBegan = Date.now();
  #timer: Timer | undefined;
  #inFlight = 0;
  #secretWork: Promise<unknown> = Promise.resolve();

  constructor(readonly installed: Installed, private readonly around: HostSurroundings) {
    const { places, settings } = around;
    this.name = installed.name;
    this.#config = configOf(installed, settings);
    for (const { key, type } of installed.config ?? []) {
      if (type === "secret") this.secrets.add(`${this.#config[key] ?? ""}`);
    }
    this.#pending = new Pending(`The extension ${this.name}`);
    this.started = this.#ready.promise;
    const log = join(places.terraHome, "logs", `ext-${this.name}.log`);
    this.child = new Child(command(installed, places), log, (value) => this.#receive(value));
    this.#after(
      HELLO_MS,
      () => this.child.kill(`it did not say hello within ${HELLO_MS / 1000} s`),
    );
    this.child.ended.then((reason) => {
      const text = `The extension ${this.name} has stopped: ${reason}.`;
      if (this.#phase !== "stopping") {
        around.notice("warn", `${text} Its log is ${log}.${this.child.lastWords}`);
      }
      this.alive = false;
      clearTimeout(this.#timer);
      this.#pending.end(`${text} Go on without it.`);
      this.#ready.resolve(false);
    });
  }

  #after(milliseconds: number, act: () => void): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(act, milliseconds);
  }

  #receive(value: unknown): void {
    const frame = fromExtension.decode(value);
    if (this.#phase === "greeting") return this.#greet(frame);
    if (this.#phase === "registering") {
      const left = this.#phaseBegan + READY_MS - Date.now();
      if (left <= 0 || (isRecord(value) && value.type === "ready")) this.#becomeReady();
      else this.#after(Math.min(SILENCE_MS, left), () => this.#becomeReady());
    }
    if (typeof frame === "string") this.#skip(isRecord(value) ? value : {}, frame);
    else if (!this.offer.take(frame)) this.#route(frame);
  }

  /** Nobody is left waiting for a frame that came but cannot be read. */
  #skip({ type, id, block }: Record<string, unknown>, problem: string): void {
    this.child.log(`terra: skipped a frame: ${problem}\n`);
    if (typeof id !== "string" || problem.startsWith("unknown type")) return;
    if (type === "event_intercept_response" && block) {
      this.#pending.settle(id, { type, id, block: true });
    } else if (/^(host_tool_call|secret_\w+|\w+_sessions?)$/.test(`${type}`)) {
      this.send(refusalOf({ type, id } as SecretRequest, problem));
    } else this.#pending.fail(id, `sent a faulty reply (${problem})`);
  }

  #becomeReady(): void {
    clearTimeout(this.#timer);
    if (this.#phase === "registering") this.#phase = "running";
    this.#ready.resolve(true);
  }

  /** Many an extension gives its context only once it has heard of the session. */
  async awaitContext(): Promise<void> {
    if (this.alive && this.offer.events.includes("session_start")) {
      await within(SILENCE_MS, this.offer.refreshed);
    }
  }

  #greet(frame: FromExtension | string): void {
    if (
      typeof frame !== "string" && frame.type === "bootstrap" &&
      Date.now() - this.#phaseBegan < BOOTSTRAP_MS
    ) {
      if (frame.message) this.around.notice("info", `${this.name}: ${frame.message.slice(0, 200)}`);
      return void this.#timer?.refresh();
    }
    if (typeof frame === "string") throw new Error(`its first frame was not hello (${frame})`);
    if (frame.type !== "hello") throw new Error(`its first frame was not hello, but ${frame.type}`);
    if ((frame.min_protocol ?? 0) > PROTOCOL) {
      throw new Error(`it needs protocol ${frame.min_protocol}, and this Terra speaks ${PROTOCOL}`);
    }
    const { places, provider, model } = this.around;
    const data_dir = join(places.terraHome, "ext-data", this.name);
    mkdirSync(data_dir, { recursive: true, mode: 0o700 });
    this.send({
      type: "hello_ack",
      protocol_version: PROTOCOL,
      zot_version: manifest.version,
      terva_version: manifest.version,
      provider,
      model,
      cwd: places.cwd,
      extension_dir: this.installed.folder,
      data_dir,
      supported_events: EVENTS.split(" "),
      config: Object.keys(this.#config).length > 0 ? this.#config : undefined,
    });
    [this.#phase, this.#phaseBegan] = ["registering", Date.now()];
    this.#after(SILENCE_MS, () => this.#becomeReady());
  }

  #route(frame: FromExtension): void {
    switch (frame.type) {
      case "tool_result":
      case "command_response":
      case "event_intercept_response":
        return this.#pending.settle(frame.id, frame);
      case "host_tool_call":
      case "list_sessions":
      case "read_session":
        return this.#serve(
          frame,
          () => this.#services?.answer(frame, this) ?? Promise.reject("No session is open."),
        );
      case "secret_set":
      case "secret_get":
      case "secret_delete":
      case "secret_list":
        // In order, so that a get sees the set before it.
        return this.#serve(frame, () => {
          const work = this.#secretWork.then(() => this.#secret(frame));
          this.#secretWork = work.catch(() => {});
          return work;
        });
      case "chat":
      case "chat_down":
        return this.#onChat?.(frame);
      default:
        return this.#services?.show(frame, this);
    }
  }

  #serve(request: SessionRequest | SecretRequest, work: () => Promise<ToExtension>): void {
    (++this.#inFlight > MOST_REQUESTS
      ? Promise.reject(`More than ${MOST_REQUESTS} requests are open.`)
      : work())
      .then((reply) => this.child.write(toExtension.encode(reply)))
      .catch((error) => this.send(refusalOf(request, messageOf(error))))
      .finally(() => this.#inFlight--);
  }

  async #secret(request: SecretRequest): Promise<ToExtension> {
    const { id } = request;
    const store = new Secrets(this.around.places.terraHome, this.name);
    if (request.type === "secret_list") return { type: "secret_keys", id, keys: store.keys() };
    if (request.type === "secret_get") {
      const value = await store.get(request.key);
      this.secrets.add(value ?? "");
      return { type: "secret_value", id, found: value !== undefined, value };
    }
    if (request.type === "secret_delete") store.delete(request.key);
    else await store.set(request.key, request.value), this.secrets.add(request.value);
    return { type: "secret_ack", id };
  }

  /** The session that answers its requests. It may outlive one, and be lent to the next. */
  serveFor(services: HostServices | undefined): void {
    this.#services = services;
  }

  /** Hears its chat frames, until the function that is returned is called. */
  listenToChat(listener: (frame: Of<FromExtension, "chat" | "chat_down">) => void): () => void {
    this.#onChat = listener;
    return () => this.#onChat = undefined;
  }

  send(frame: ToExtension): void {
    if (this.alive) this.child.offer(toExtension.encode(frame));
  }

  async ask<Type extends keyof ExtensionRequest>(
    type: Type,
    fields: Omit<Of<ToExtension, Type>, "type" | "id">,
    signal: AbortSignal,
  ): Promise<Of<FromExtension, ExtensionRequest[Type][0]>> {
    const [expected, seconds] = REQUESTS[type];
    const send = (id: string) =>
      this.child.write(toExtension.encode({ type, id, ...fields } as unknown as ToExtension));
    // A tool of Terra's that it has called may be waiting for the user.
    const excused = () => type !== "event_intercept" && this.#inFlight > 0;
    const reply = await this.#pending.ask(send, { seconds, signal, excused });
    if (reply.type !== expected) {
      throw new TerraError(`The extension ${this.name} answered ${type} with ${reply.type}.`);
    }
    return reply as Of<FromExtension, ExtensionRequest[Type][0]>;
  }

  stop(): Promise<void> {
    this.#phase = "stopping";
    return this.child.stop();
  }
}

function refusalOf({ type, id }: SessionRequest | SecretRequest, error: string): ToExtension {
  switch (type) {
    case "host_tool_call":
      return {
        type: "host_tool_result",
        id,
        content: [{ type: "text", text: error }],
        is_error: true,
      };
    case "list_sessions":
      return { type: "session_list", id, sessions: [] };
    case "read_session":
      return { type: "session_data", id, messages: null, not_found: true };
    case "secret_list":
      return { type: "secret_keys", id, keys: null };
    case "secret_get":
      return { type: "secret_value", id, found: false, error };
    default:
      return { type: "secret_ack", id, error };
  }
}

import { Buffer } from "node:buffer";
import { isAbsolute } from "node:path";
import { isRecord, messageOf } from "../../../base/mod.ts";
import {
  FRAME_LIMIT,
  type FromExtension,
  fromExtension,
  type Of,
  Pending,
  type ToExtension,
  toExtension,
} from "../wire/mod.ts";
import { type Connector, ConnectorService } from "./connector.ts";
import { jailed } from "./jail.ts";
import { incoming, leave, log, writeFrame } from "./stdio.ts";

type Fields<Type> = Omit<Of<FromExtension, Type>, "type" | "id">;
type Awaitable<T> = T | Promise<T>;
type ToolHandler = (args: Record<string, unknown>) => unknown;
type CommandHandler = (args: string) => Awaitable<string | Fields<"command_response">>;
type Listener = (event: Of<ToExtension, "event">) => unknown;
type Guard = (
  event: Of<ToExtension, "event_intercept">,
) => Awaitable<Fields<"event_intercept_response"> | void>;

/** Each request to the host, with its reply and the protocol version that brought it. */
const REQUESTS = {
  host_tool_call: ["host_tool_result", 3],
  list_sessions: ["session_list", 3],
  read_session: ["session_data", 3],
  secret_set: ["secret_ack", 6],
  secret_delete: ["secret_ack", 6],
  secret_get: ["secret_value", 6],
  secret_list: ["secret_keys", 6],
} as const;
type Requests = typeof REQUESTS;

/** The host may be waiting for its user's approval. */
const REQUEST_SECONDS = 900;

const failure = (error: unknown) => ({
  content: [{ type: "text", text: messageOf(error) }],
  is_error: true,
});

/** Register what the extension offers, then `run` it. */
export class Extension {
  /** The session's folder. It follows the host from one session to the next. */
  cwd = "";
  projectId = "";
  /** The manifest's defaults under the user's values. */
  config: Record<string, unknown> = {};
  /** The host's greeting, once it has come. */
  host: Of<ToExtension, "hello_ack"> | undefined;
  readonly #registrations: FromExtension[] = [];
  readonly #tools = new Map<string, ToolHandler>();
  readonly #commands = new Map<string, CommandHandler>();
  readonly #listeners: [event: string, Listener][] = [];
  readonly #guards = new Map<string, Guard>();
  readonly #pending = new Pending<ToExtension>("The host");
  #onKey: ((key: Of<ToExtension, "panel_key">) => unknown) | undefined;
  #connector: Connector | undefined;
  #chat: { id: string; service: ConnectorService } | undefined;

  constructor(private readonly hello: Fields<"hello">) {}

  /**
   * `run` returns text, `{ content }` blocks, or data that is sent as JSON. A thrown error goes to
   * the model as the tool's error.
   */
  tool(definition: Fields<"register_tool">, run: ToolHandler): this {
    this.#tools.set(definition.name, run);
    return this.#register({ type: "register_tool", ...definition });
  }

  /** A string is shown to the user. */
  command(definition: Fields<"register_command">, run: CommandHandler): this {
    this.#commands.set(definition.name, run);
    return this.#register({ type: "register_command", ...definition });
  }

  /** Text that the model has in every turn. */
  context(text: string): this {
    return this.#register({ type: "register_context", text });
  }

  /** Offers a chat connector through the tunnel. The manifest needs `connector: true`. */
  connector(connector: Connector): this {
    this.#connector = connector;
    return this.#register({ type: "register_connector" });
  }

  on(event: string, listener: Listener): this {
    this.#listeners.push([event, listener]);
    return this;
  }

  /** A guard that throws blocks. */
  intercept(event: string, guard: Guard): this {
    this.#guards.set(event, guard);
    return this;
  }

  onPanelKey(handler: (key: Of<ToExtension, "panel_key">) => unknown): this {
    this.#onKey = handler;
    return this;
  }

  #register(frame: FromExtension): this {
    this.#registrations.push(frame);
    return this;
  }

  /** Sends a frame that has no reply: `notify`, `context_card`, `panel_render` and their like. */
  send(frame: FromExtension): void {
    const encoded = fromExtension.encode(frame);
    if (Buffer.byteLength(JSON.stringify(encoded)) > FRAME_LIMIT) {
      throw new Error(`The ${frame.type} is over 4 MiB.`);
    }
    writeFrame(encoded);
  }

  /** Calls one of the host's tools, reads its sessions, or uses its secret store. */
  async request<Type extends keyof Requests>(
    type: Type,
    fields: Fields<Type>,
  ): Promise<Of<ToExtension, Requests[Type][0]>> {
    const [, since] = REQUESTS[type];
    // An older host would never answer.
    if ((this.host?.protocol_version ?? 0) < since) {
      throw new Error(`${type} needs a host of protocol ${since}.`);
    }
    const send = (id: string) => this.send({ type, id, ...fields } as FromExtension);
    const reply = await this.#pending.ask(send, { seconds: REQUEST_SECONDS });
    if ("error" in reply && reply.error) throw new Error(reply.error);
    return reply as Of<ToExtension, Requests[Type][0]>;
  }

  /**
   * The real path to use. It throws unless that is in the session's folder or one of the
   * extension's own.
   */
  jail(path: string, { create = false } = {}): string {
    const roots = [this.cwd, this.host?.data_dir, this.host?.extension_dir];
    return jailed(isAbsolute(path) ? path : `${this.cwd}/${path}`, roots, create);
  }

  /** Serves the host until it says to stop, and then ends the process. */
  async run(): Promise<never> {
    const events = [
      ...new Set(["session_start", "config_update", ...this.#listeners.map(([event]) => event)]),
    ];
    this.send({ type: "hello", ...this.hello });
    for (const frame of this.#registrations) this.send(frame);
    this.send({ type: "subscribe", events, intercept: [...this.#guards.keys()] });
    this.send({ type: "ready" });
    for await (const value of incoming()) {
      const frame = toExtension.decode(value);
      if (typeof frame === "string") this.#refuse(value, frame);
      else if (frame.type === "shutdown") break;
      // Not awaited: a handler may be waiting for a reply that only this loop can deliver.
      else this.#handle(frame).catch((error) => log(messageOf(error)));
    }
    await this.#chat?.service.stop();
    this.send({ type: "shutdown_ack" });
    return leave(0);
  }

  #refuse(value: unknown, problem: string): void {
    log(`Skipped a frame: ${problem}`);
    if (isRecord(value) && value.type === "tool_call" && typeof value.id === "string") {
      this.send({ type: "tool_result", id: value.id, ...failure(problem) });
    }
  }

  async #handle(frame: ToExtension): Promise<unknown> {
    switch (frame.type) {
      case "hello_ack":
        return Object.assign(this, { host: frame, cwd: frame.cwd, config: frame.config ?? {} });
      case "tool_call":
        return await this.#answer(frame.id, "tool_result", failure, async () => {
          const result = await found(this.#tools, frame.name)(frame.args);
          if (isRecord(result) && Array.isArray(result.content)) {
            return result as Fields<"tool_result">;
          }
          return {
            content: [{
              type: "text",
              text: typeof result === "string" ? result : JSON.stringify(result),
            }],
          };
        });
      case "command_invoked":
        return this.#answer(
          frame.id,
          "command_response",
          (e) => ({ action: "noop", error: messageOf(e) }),
          async () => {
            const result = await found(this.#commands, frame.name)(frame.args ?? "");
            return isRecord(result) ? result : { action: "display", display: result };
          },
        );
      case "event_intercept":
        return this.#answer(
          frame.id,
          "event_intercept_response",
          (error) => ({ block: true, reason: messageOf(error) }),
          async () => await this.#guards.get(frame.event)?.(frame) ?? {},
        );
      case "event":
        if (frame.event === "config_update") this.config = frame.config ?? {};
        if (frame.event === "session_start") {
          [this.cwd, this.projectId] = [frame.cwd || this.cwd, frame.project_id || this.projectId];
        }
        return Promise.all(
          this.#listeners.filter(([event]) => event === frame.event).map(([, hear]) => hear(frame)),
        );
      case "panel_key":
        return this.#onKey?.(frame);
      case "chat_open":
        return this.#openChat(frame.id);
      case "chat":
        return this.#chat?.id === frame.id && this.#chat.service.receive(frame.frame);
      case "chat_close":
        return this.#chat?.id === frame.id && this.#chat.service.stop();
      default:
        return "id" in frame && this.#pending.settle(frame.id, frame);
    }
  }

  /** Exactly one reply goes out, whatever `work` does. */
  async #answer<Type extends "tool_result" | "command_response" | "event_intercept_response">(
    id: string,
    type: Type,
    failed: (error: unknown) => Fields<Type>,
    work: () => Promise<Fields<Type>>,
  ): Promise<void> {
    try {
      this.send({ ...await work(), type, id } as FromExtension);
    } catch (error) {
      this.send({ ...failed(error), type, id } as FromExtension);
    }
  }

  async #openChat(id: string): Promise<void> {
    if (!this.#connector) {
      return this.send({ type: "chat_down", id, error: "This extension has no connector." });
    }
    const previous = this.#chat?.service.stop();
    const service = new ConnectorService(
      this.#connector,
      (frame) => this.send({ type: "chat", id, frame }),
      (error) => this.send({ type: "chat_down", id, error }),
    );
    this.#chat = { id, service };
    await previous;
    await service.start();
  }
}

function found<Handler>(handlers: Map<string, Handler>, name: string): Handler {
  const handler = handlers.get(name);
  if (!handler) throw new Error(`This extension has no "${name}".`);
  return handler;
}

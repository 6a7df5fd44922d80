import manifest from "../../../../package.json" with { type: "json" };
import { invalid, TerraError } from "../../../base/mod.ts";
import {
  type FromConnector,
  fromConnector,
  type Of,
  Pending,
  type ToConnector,
  toConnector,
} from "../wire/mod.ts";
import type { Child } from "./child.ts";

const FEATURES = [
  "message_ids",
  "chat_kinds",
  "entities",
  "attachment_kinds",
  "asks",
  "typing_stop",
];
const REPLY_SECONDS = 30;

export type ChatMessage = Of<FromConnector, "message">;
type ChatCommand = Of<ToConnector, "send" | "ask" | "ask_close">;
type FrameFields<Type> = Omit<Of<ChatCommand, Type>, "type" | "id">;

export interface Transport {
  child: Child;
  helloSeconds: number;
  write(frame: object): void;
  /** Why it ended. */
  ended: Promise<string>;
  close(): Promise<void>;
}

/** Pieces of at most `bytes`, cut at a line end where there is one in the second half. */
export function pieces(text: string, bytes: number): string[] {
  const parts: string[] = [];
  const room = new Uint8Array(Math.max(4, Math.min(bytes || Infinity, 1_000_000)));
  for (let rest = text; rest;) {
    const { read } = new TextEncoder().encodeInto(rest, room);
    const lineEnd = read < rest.length ? rest.lastIndexOf("\n", read - 1) + 1 : 0;
    const cut = lineEnd > read / 2 ? lineEnd : read;
    parts.push(rest.slice(0, cut));
    rest = rest.slice(cut);
  }
  return parts;
}

/** One session of the connector protocol, from the host's side. */
export class ChatLink {
  readonly transport: Transport;
  readonly #results = new Pending<Of<FromConnector, "result">>("The connector");
  /** Holds one step of the handshake at a time. */
  readonly #handshake = new Pending<FromConnector>("The connector");
  readonly #asks = new Map<string, (answer: Of<FromConnector, "answer">) => void>();
  #step = "";
  #protocol = 0;
  #capabilities: Of<FromConnector, "hello">["capabilities"] = {};

  constructor(
    open: (onFrame: (value: unknown) => void) => Transport,
    private readonly listener: { message(message: ChatMessage): void; warn(text: string): void },
  ) {
    this.transport = open((value) => this.#receive(value));
    this.transport.ended.then((reason) =>
      [this.#results, this.#handshake].forEach((pending) => pending.end(reason))
    );
  }

  #write(frame: ToConnector): void {
    this.transport.write(toConnector.encode(frame));
  }

  #receive(value: unknown): void {
    const frame = fromConnector.decode(value);
    if (typeof frame === "string") {
      if (/^(message|answer|hello|result)\./.test(frame)) {
        this.listener.warn(`skipped a faulty frame (${frame})`);
      }
      return this.transport.child.log(`terra: skipped a frame: ${frame}\n`);
    }
    switch (frame.type) {
      case "hello":
      case "connected":
      case "connect_error":
        return this.#handshake.settle(this.#step, frame);
      case "result":
        return this.#results.settle(frame.id, frame);
      case "answer":
        return this.#asks.get(frame.ask_id)?.(frame);
      case "warn":
        return this.listener.warn(frame.message);
      case "message":
        // In version 1 a message's own id travels as `reply_to`.
        return this.listener.message(
          this.#protocol === 1 ? { ...frame, id: frame.reply_to, reply_to: undefined } : frame,
        );
    }
  }

  /** Returns the bot's name. An error of status `invalid` is permanent. */
  async connect(data_dir: string, signal: AbortSignal): Promise<string | undefined> {
    const hello = await this.#handshake.ask((id) => this.#step = id, {
      seconds: this.transport.helloSeconds,
      signal,
    });
    if (hello.type !== "hello") throw invalid("The connector did not begin with hello.");
    const protocol = this.#protocol = Math.min(2, hello.protocol_max);
    if (protocol < Math.max(1, hello.protocol_min)) {
      throw invalid(
        `The connector speaks protocols ${hello.protocol_min} to ${hello.protocol_max}, and Terra 1 and 2.`,
      );
    }
    this.#capabilities = hello.capabilities;
    const versions = { zot_version: manifest.version, terva_version: manifest.version };
    const capabilities = protocol === 2 ? { features: FEATURES } : undefined;
    this.#write({ type: "hello_ack", protocol, ...versions, data_dir, capabilities });
    const connect = (id: string) => (this.#step = id, this.#write({ type: "connect" }));
    const reply = await this.#handshake.ask(connect, { seconds: REPLY_SECONDS, signal });
    if (reply.type === "connected") return reply.username;
    throw invalid(
      `The connector cannot sign in: ${
        reply.type === "connect_error" ? reply.error : "it said hello again"
      }.`,
    );
  }

  has(feature: string): boolean {
    return this.#protocol === 2 && Boolean(this.#capabilities.features?.includes(feature));
  }

  async #command<Type extends ChatCommand["type"]>(
    type: Type,
    fields: FrameFields<Type>,
    onId?: (id: string) => void,
  ) {
    const send = (
      id: string,
    ) => (onId?.(id), this.#write({ type, id, ...fields } as unknown as ChatCommand));
    const { error } = await this.#results.ask(send, { seconds: REPLY_SECONDS });
    if (error) throw new TerraError(`The connector could not ${type}: ${error}`);
  }

  async say(chat_id: string, text: string, reply_to?: string): Promise<void> {
    for (const [at, piece] of pieces(text, this.#capabilities.max_text_len ?? 0).entries()) {
      await this.#command("send", {
        chat_id,
        text: piece,
        reply_to: at === 0 ? reply_to : undefined,
      });
    }
  }

  /** Shows that work is going on. Returns what stops that. */
  typing(chat_id: string): () => void {
    const every = this.#capabilities.typing_refresh_ms;
    const show = (active: boolean) => {
      try {
        this.#write({ type: "typing", chat_id, active });
      } catch { /* The next command reports it. */ }
    };
    if (!every) return () => {};
    show(true);
    const timer = setInterval(show, Math.max(every, 1000), true);
    return () => (clearInterval(timer), this.has("typing_stop") && show(false));
  }

  /**
   * The first fitting answer of `user`, or nothing once `signal` aborts. All of `text` is shown
   * before.
   */
  async ask({ text, ...question }: FrameFields<"ask">, user: string, signal: AbortSignal) {
    const parts = pieces(text, this.#capabilities.max_text_len ?? 0);
    for (const part of parts.slice(0, -1)) await this.say(question.chat_id, part);
    const answered = Promise.withResolvers<Of<FromConnector, "answer"> | undefined>();
    const labelOf = (key?: string) => question.options?.find((option) => option.key === key)?.label;
    const giveUp = () => answered.resolve(undefined);
    signal.addEventListener("abort", giveUp);
    if (signal.aborted) giveUp();
    let ask_id = "";
    let answer;
    try {
      await this.#command(
        "ask",
        { ...question, text: parts.at(-1) ?? "", restrict_to: [user] },
        (id) => {
          this.#asks.set(
            ask_id = id,
            (given) => given.user_id === user && labelOf(given.key) && answered.resolve(given),
          );
        },
      );
      return answer = await Promise.race([
        answered.promise,
        this.transport.ended.then(() => undefined),
      ]);
    } finally {
      signal.removeEventListener("abort", giveUp);
      this.#asks.delete(ask_id);
      this.#command("ask_close", { ask_id, outcome: labelOf(answer?.key) ?? "No answer" }).catch(
        () => {},
      );
    }
  }
}

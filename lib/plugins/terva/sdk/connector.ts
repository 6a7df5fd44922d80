import process from "node:process";
import { isRecord, messageOf } from "../../../base/mod.ts";
import {
  type FromConnector,
  fromConnector,
  type Of,
  type ToConnector,
  toConnector,
} from "../wire/mod.ts";
import type { SealedState } from "./state.ts";
import { incoming, leave, log, writeFrame } from "./stdio.ts";

type Awaitable<T> = T | Promise<T>;
type Command = Extract<ToConnector, { id: string }>;
type Outcome = { message_id?: string; chat_id?: string } | void;

/** A little under the host's 30 s, so that it hears why. */
const COMMAND_SECONDS = 28;

export interface ChatHost {
  protocol: number;
  features: string[];
  dataDir: string | undefined;
  /** Passes on what happened in the chat: a `message`, an `answer`, a `warn` and their like. */
  emit(
    frame: Exclude<FromConnector, { type: "hello" | "connected" | "connect_error" | "result" }>,
  ): void;
}

export interface Connector {
  name: string;
  version?: string;
  capabilities?: Of<FromConnector, "hello">["capabilities"];
  /** Declared to the host, and behind the default `configured`, `status` and `reset`. */
  state?: SealedState;
  /** Signs in, and names the bot. An error is a permanent failure: retry passing faults inside. */
  connect(host: ChatHost): Awaitable<{ id?: string; username?: string } | void>;
  /**
   * The host's commands by type. Each is answered once: with what it returns or throws, or with a
   * timeout.
   */
  commands: { [Type in Command["type"]]?: (command: Of<Command, Type>) => Awaitable<Outcome> };
  typing?(chatId: string, active: boolean): unknown;
  stop?(): unknown;
  /** Obtains credentials, at the terminal. */
  setup?(): unknown;
}

/** One session of the connector protocol, on whatever carries its frames. */
export class ConnectorService {
  #host: ChatHost | undefined;
  #stopping: Promise<void> | undefined;

  constructor(
    private readonly connector: Connector,
    private readonly write: (frame: Record<string, unknown>) => void,
    private readonly onEnd: (error?: string) => void,
  ) {}

  #send(frame: FromConnector): void {
    if (!this.#stopping) this.write(fromConnector.encode(frame));
  }

  async start(): Promise<void> {
    const { name, version, capabilities = {}, state } = this.connector;
    const secrets = await state?.declaration();
    this.#send({
      type: "hello",
      name,
      version,
      protocol_min: 1,
      protocol_max: 2,
      capabilities,
      secrets,
    });
  }

  async receive(value: unknown): Promise<unknown> {
    const frame = toConnector.decode(value);
    if (typeof frame === "string") {
      const id = isRecord(value) && value.id;
      return typeof id === "string"
        ? this.#send({ type: "result", id, error: frame })
        : log(`Skipped a frame: ${frame}`);
    }
    if (frame.type === "hello_ack") return this.#greeted(frame);
    if (frame.type === "shutdown") return this.stop();
    if (frame.type === "typing") {
      return this.connector.typing?.(frame.chat_id, frame.active ?? true);
    }
    if (frame.type !== "connect") {
      return this.#send({ ...await this.#perform(frame), type: "result", id: frame.id });
    }
    try {
      if (!this.#host) throw new Error("connect came before hello_ack");
      this.#send({ ...await this.connector.connect(this.#host), type: "connected" });
    } catch (error) {
      this.#send({ type: "connect_error", error: messageOf(error) });
    }
  }

  #greeted({ protocol, capabilities, data_dir }: Of<ToConnector, "hello_ack">): unknown {
    if (protocol < 1 || protocol > 2) {
      return this.stop(`The host chose protocol ${protocol}, and not 1 or 2.`);
    }
    // In version 1 a message's own id travels as `reply_to`.
    const emit: ChatHost["emit"] = (frame) =>
      this.#send(
        protocol === 1 && frame.type === "message"
          ? { ...frame, id: undefined, reply_to: frame.id }
          : frame,
      );
    this.#host = { protocol, features: capabilities?.features ?? [], dataDir: data_dir, emit };
  }

  async #perform(command: Command): Promise<Outcome | { error: string }> {
    const run = this.connector.commands[command.type] as
      | ((command: Command) => Awaitable<Outcome>)
      | undefined;
    if (!run) {
      return command.type === "ask_close" ? {} : { error: `${command.type} is not supported` };
    }
    let timer: ReturnType<typeof setTimeout> | undefined;
    const late = new Promise<{ error: string }>((resolve) => {
      timer = setTimeout(resolve, COMMAND_SECONDS * 1000, {
        error: `not done within ${COMMAND_SECONDS} s`,
      });
    });
    try {
      return await Promise.race([run(command), late]);
    } catch (error) {
      return { error: messageOf(error) || "failed" };
    } finally {
      clearTimeout(timer);
    }
  }

  stop(error?: string): Promise<void> {
    return this.#stopping ??= Promise.resolve().then(() => this.connector.stop?.())
      .catch((failure) => log(messageOf(failure))).then(() => this.onEnd(error));
  }
}

async function serve(connector: Connector): Promise<void> {
  const service = new ConnectorService(
    connector,
    writeFrame,
    (error) => (error && log(error), leave(error ? 1 : 0)),
  );
  await service.start();
  for await (const value of incoming()) {
    service.receive(value).catch((error) => log(messageOf(error)));
  }
  await service.stop();
}

/** Acts on the verb that the host puts last on the command line, and ends the process. */
export async function runConnector(
  connector: Connector,
  verb = process.argv.at(-1),
): Promise<never> {
  const { state } = connector;
  try {
    if (verb === "run") await serve(connector);
    else if (verb === "setup") await connector.setup?.();
    else if (verb === "reset") state?.reset();
    else if (verb === "status") {
      process.stdout.write(`${JSON.stringify(state?.masked() ?? {}, null, 2)}\n`);
    } else if (verb === "configured") {
      return leave(!state || Object.keys(await state.load()).length > 0 ? 0 : 1);
    } else throw new Error("Give a verb: run, setup, status, reset or configured.");
  } catch (error) {
    log(messageOf(error));
    return leave(1);
  }
  return leave(0);
}

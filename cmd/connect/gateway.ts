import { setTimeout as sleep } from "node:timers/promises";
import {
  clip,
  count,
  type EventBus,
  invalid,
  messageOf,
  notify,
  TerraError,
} from "../../lib/base/mod.ts";
import type { Approver } from "../../lib/executor/mod.ts";
import {
  ChatLink,
  type ChatMessage,
  type HostSurroundings,
  type Installed,
  RunningExtension,
  standalone,
  tunnelled,
} from "../../lib/plugins/terva/host/mod.ts";
import { builtInCommands, type Terra } from "../../lib/session/mod.ts";
import { ChatApprovals } from "./approvals.ts";
import { takeAttachments } from "./attachments.ts";
import { Conversations, withoutBotName } from "./conversations.ts";
import { isDirect, type Pairing } from "./pairing.ts";

const MOST_WAITING = 200;
const MOST_CRASHES_A_MINUTE = 3;
const FIRST_BACKOFF_MS = 500;
/** The gateway's own commands, which answer while a turn runs. */
const OWN_COMMANDS = "/status, /stop. In a group: /approve, /approve all, /revoke.";

const LISTENING = new Map<string, { to?: "mentions" | "all"; reply: string }>([
  ["/approve", { to: "mentions", reply: "Listening here, to the owner's mentions." }],
  ["/approve all", { to: "all", reply: "Listening here, to the owner's messages." }],
  ["/revoke", { reply: "Silent here." }],
]);

function help(): string {
  const shared = builtInCommands(false).filter(({ name }) => name !== "status" && name !== "help");
  const usages = shared.map(({ name, argument }) => argument ? `/${name} ${argument}` : `/${name}`);
  return `Send a task, or: ${usages.join(", ")}, ${OWN_COMMANDS}`;
}

interface GatewayParts {
  connector: Installed;
  /** It is an extension, reached through the chat tunnel. */
  tunnel: boolean;
  pairing: Pairing;
  dataDir: string;
  terra: Terra;
  bus: EventBus;
  /** What an extension is told as it starts. */
  surroundings: Omit<HostSurroundings, "notice">;
  onConnected(bot: string | undefined): void;
}

/** Keeps a connector running, and carries its owner's messages to sessions and the replies back. */
export class Gateway {
  readonly #conversations: Conversations;
  readonly #approvals: ChatApprovals;
  readonly #waiting: { chat: string; id?: string; text: string; attached: string }[] = [];
  /** Resolves to the link once it is connected, and to nothing when Terra stops. */
  #link = Promise.withResolvers<ChatLink | undefined>();
  #extension: RunningExtension | undefined;
  #turn: AbortController | undefined;
  #working: Promise<void> | undefined;
  #leaving = false;

  constructor(private readonly parts: GatewayParts) {
    const { pairing, terra, bus } = parts;
    this.#approvals = new ChatApprovals(pairing);
    const approver: Approver = async (request, signal) => {
      const link = await this.#link.promise;
      const answer = await (link && this.#approvals.ask(link, request, signal))?.catch((error) =>
        this.#warn(error)
      );
      return answer ?? { kind: "nobody" };
    };
    this.#conversations = new Conversations(pairing, terra, { bus, approver });
  }

  #warn(problem: unknown): void {
    notify(this.parts.bus, "warn", messageOf(problem).slice(0, 2000));
  }

  /** Until `stop`. It throws when the connector fails for good. */
  async run(stop: AbortSignal): Promise<void> {
    let crashes: number[] = [];
    try {
      while (!stop.aborted) {
        const reason = await this.#connectOnce(stop);
        if (stop.aborted) return;
        crashes = [...crashes.filter((at) => at > Date.now() - 60_000), Date.now()];
        const text = `The connector ${this.parts.connector.name} has stopped: ${reason}.`;
        if (crashes.length >= MOST_CRASHES_A_MINUTE) {
          throw new TerraError(
            `${text} That is ${crashes.length} times in a minute, so Terra gives up.`,
          );
        }
        this.#warn(`${text} Starting it again.`);
        await sleep(FIRST_BACKOFF_MS * 2 ** (crashes.length - 1), undefined, { signal: stop })
          .catch(() => {});
      }
    } finally {
      this.#link.resolve(undefined);
      this.#halt();
      await this.#working;
      await this.#conversations.close();
      await this.#extension?.stop();
    }
  }

  async #tunnelEnd(): Promise<RunningExtension> {
    if (this.#extension?.alive) return this.#extension;
    const { connector, surroundings } = this.parts;
    const notice = (_: string, text: string) => this.#warn(text);
    try {
      this.#extension = new RunningExtension(connector, { ...surroundings, notice });
    } catch (error) {
      throw invalid(`The extension ${connector.name} did not start: ${messageOf(error)}`);
    }
    if (await this.#extension.started && !this.#extension.offer.connector) {
      throw invalid(`The extension ${connector.name} did not register a connector.`);
    }
    return this.#extension;
  }

  /** Returns why the connection ended. */
  async #connectOnce(stop: AbortSignal): Promise<string> {
    const { connector, tunnel, surroundings, dataDir, onConnected } = this.parts;
    const open = tunnel
      ? tunnelled(await this.#tunnelEnd())
      : standalone(connector, surroundings.places);
    const link = new ChatLink(open, {
      message: (message) => void this.#hear(message).catch((error) => this.#warn(error)),
      warn: (text) => this.#warn(`${connector.name}: ${text}`),
    });
    const { ended, close, child } = link.transport;
    const stopped = new Promise<string>((resolve) =>
      stop.addEventListener("abort", () => resolve(""))
    );
    try {
      onConnected(await link.connect(dataDir, stop));
      this.#link.resolve(link);
      const reason = await Promise.race([ended, stopped]);
      if (stop.aborted) await this.#takeLeave();
      this.#link = Promise.withResolvers();
      return `${reason} (see ${child.logFile})`;
    } catch (error) {
      if (error instanceof TerraError && error.status === "invalid") throw error;
      return `${messageOf(error)} (see ${child.logFile})`;
    } finally {
      await close();
    }
  }

  async #say(chat: string, text: string, replyTo?: string): Promise<void> {
    await (await this.#link.promise)?.say(chat, text, replyTo).catch((error) => this.#warn(error));
  }

  /** The connector has delivered these messages, and will not do so again. */
  async #takeLeave(): Promise<void> {
    this.#leaving = true;
    const dropped = [...this.#waiting];
    this.#halt();
    await this.#working;
    for (const { chat, id, text } of dropped) {
      const notice = `Not started, as Terra is stopping: ${clip(text, 200)}`;
      this.#warn(notice);
      await this.#say(chat, notice, id);
    }
  }

  #halt(): void {
    this.#waiting.length = 0;
    this.#turn?.abort();
  }

  async #hear(message: ChatMessage): Promise<void> {
    const { pairing, dataDir } = this.parts;
    const { chat_id: chat, id } = message;
    const attached = takeAttachments(message, dataDir);
    if (pairing.tryCode(message)) {
      return await this.#say(chat, `Paired. Terra obeys only you. ${help()}`);
    }
    // A stranger gets no answer, not even a refusal.
    if (!pairing.owner || message.user_id !== pairing.owner) return;
    const text = withoutMention(message);
    const word = withoutBotName(text).toLowerCase();
    if (!isDirect(message)) {
      const change = LISTENING.get(word);
      if (change) {
        pairing.listen(chat, change.to);
        return this.#say(chat, change.reply, id);
      }
      const mentioned = message.entities?.some(({ kind }) => kind === "bot_mention");
      if (pairing.listensIn(chat) !== "all" && !(pairing.listensIn(chat) && mentioned)) return;
    }
    if (chat === pairing.ownersChat && this.#approvals.takeTyped(text)) return;
    if (/^\/(start\b|help$)/.test(word)) return this.#say(chat, help(), id);
    if (word === "/stop") {
      return this.#turn ? this.#halt() : this.#say(chat, "Nothing is running.", id);
    }
    if (word === "/status") {
      return this.#say(
        chat,
        this.#turn ? `Working, with ${count(this.#waiting.length, "message")} waiting.` : "Idle.",
        id,
      );
    }
    if (this.#leaving) return this.#say(chat, "Terra is stopping. Send that again later.", id);
    if (this.#waiting.length >= MOST_WAITING) {
      return this.#say(chat, "Too many messages are waiting. /stop drops them.", id);
    }
    if (text || attached) this.#waiting.push({ chat, id, text, attached });
    this.#working ??= this.#work().finally(() => this.#working = undefined);
  }

  async #work(): Promise<void> {
    for (let next; (next = this.#waiting.shift());) {
      const { signal } = this.#turn = new AbortController();
      const stopTyping = (await this.#link.promise)?.typing(next.chat);
      const reply = await this.#conversations.reply(next, this.#extension, signal).catch(messageOf);
      stopTyping?.();
      this.#turn = undefined;
      await this.#say(next.chat, reply, next.id);
    }
  }
}

/** Entities count code points. */
function withoutMention({ text = "", entities }: ChatMessage): string {
  const { offset = 0, length = 0 } = entities?.find(({ kind }) => kind === "bot_mention") ?? {};
  return [...text].toSpliced(offset, length).join("").trim();
}

import { listed, type Result } from "../../lib/base/mod.ts";
import type { RunningExtension } from "../../lib/plugins/terva/host/mod.ts";
import type { Frontend, Output, Session, SessionStart, Terra } from "../../lib/session/mod.ts";
import { undoText } from "../render/changes.ts";
import type { Pairing } from "./pairing.ts";

const LONGEST_DIFF = 12_000;

function described({ answer, error, changed, questions, verification, status }: Result): string {
  return [
    answer.trim(),
    ...questions.filter((question) => !answer.includes(question)),
    error,
    status === "needs_input" && questions.length === 0 &&
    "Something needed an approval that did not come.",
    changed.length > 0 && `Changed: ${listed(changed)}. /undo takes it back.`,
    verification?.verdict &&
    `Check: ${verification.command}: ${verification.verdict.replace("_", " ")}.`,
  ].filter(Boolean).join("\n\n") || "Done.";
}

function asMessage(output: Output): string {
  switch (output.kind) {
    case "text":
    case "insert":
      return output.text;
    case "table":
      return output.rows.map((row) => row.join(" · ")).join("\n");
    case "diff":
      return output.files.map(({ path, diff }) => `${path}\n${diff}`).join("\n\n").slice(
        0,
        LONGEST_DIFF,
      );
    case "reversal":
      return undoText(output.report, output.verb, output.preview, "/");
    case "result":
      return described(output.result);
    case "resume":
    case "quit":
      return "";
  }
}

/** A session for each chat. They share a workspace, so one is open at a time. */
export class Conversations {
  #open: { chat: string; session: Session; borrowed: RunningExtension | undefined } | undefined;

  constructor(
    private readonly pairing: Pairing,
    private readonly terra: Terra,
    private readonly start: SessionStart,
  ) {}

  async #sessionFor(chat: string, borrowed: RunningExtension | undefined): Promise<Session> {
    if (this.#open?.chat === chat && this.#open.borrowed === borrowed) return this.#open.session;
    await this.close();
    const resume = this.terra.repository.sessions().find(({ id }) =>
      id === this.pairing.sessionOf(chat)
    )?.id;
    const session = await this.terra.openSession({ ...this.start, resume, borrowed });
    this.#open = { chat, session, borrowed };
    this.pairing.keepSession(chat, session.id);
    return session;
  }

  /** What to tell the chat. */
  async reply(
    { chat, text, attached }: { chat: string; text: string; attached: string },
    borrowed: RunningExtension | undefined,
    signal: AbortSignal,
  ): Promise<string> {
    const session = await this.#sessionFor(chat, borrowed);
    const messages: string[] = [];
    const frontend: Frontend = {
      local: false,
      show: (output) => void messages.push(asMessage(output)),
      ask: () => Promise.resolve(undefined),
    };
    await session.submit(
      { text: withoutBotName(text) || "See the attachment.", attached },
      frontend,
      signal,
    );
    return messages.join("\n") || "Done.";
  }

  async close(): Promise<void> {
    const session = this.#open?.session;
    this.#open = undefined;
    await session?.close();
  }
}

/** In a group, chat programs write a command as `/goal@bot`. */
export const withoutBotName = (text: string): string => text.replace(/^(\/[\w-]+)@\S+/, "$1");

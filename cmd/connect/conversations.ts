import { listed, type Result } from "../../lib/base/mod.ts";
import { listSessions } from "../../lib/log/mod.ts";
import type { RunningExtension } from "../../lib/plugins/terva/host/mod.ts";
import { clearHistory, Session, type SessionOptions, tellOfUndo } from "../../lib/session/mod.ts";
import type { Pairing } from "./pairing.ts";

function described({ answer, error, changed, questions, verification, status }: Result): string {
  return [
    answer.trim(),
    ...questions.filter((question) => !answer.includes(question)),
    error,
    status === "needs_input" && questions.length === 0 && "Something needed an approval that did not come.",
    changed.length > 0 && `Changed: ${listed(changed)}. /undo takes it back.`,
    verification &&
    `Check: ${verification.command} ${status === "done" && verification.passed ? "passed" : "did not pass"}.`,
  ].filter(Boolean).join("\n\n") || "Done.";
}

/** A session for each chat. They share a workspace, so one is open at a time. */
export class Conversations {
  #open: { chat: string; session: Session; borrowed: RunningExtension | undefined } | undefined;

  constructor(
    private readonly pairing: Pairing,
    private readonly stores: string,
    private readonly options: SessionOptions,
  ) {}

  async #sessionFor(chat: string, borrowed: RunningExtension | undefined): Promise<Session> {
    if (this.#open?.chat === chat && this.#open.borrowed === borrowed) return this.#open.session;
    await this.close();
    const resume = listSessions(this.stores).find(({ id }) => id === this.pairing.sessionOf(chat))?.id;
    const session = await Session.open({ ...this.options, resume }, borrowed);
    this.#open = { chat, session, borrowed };
    this.pairing.keepSession(chat, session.log.id);
    return session;
  }

  /** What to tell the chat. */
  async reply(
    { chat, text, attached }: { chat: string; text: string; attached: string },
    borrowed: RunningExtension | undefined,
    signal: AbortSignal,
  ): Promise<string> {
    const session = await this.#sessionFor(chat, borrowed);
    const [, name, rest = ""] = /^\/(clear|undo|goal|check|answer|abandon)(?:@\S+)?(?:\s+([^]*))?$/i.exec(text) ?? [];
    switch (name?.toLowerCase()) {
      case "clear":
        return rest ? "Usage: /clear" : (clearHistory(session), "Cleared the history, and any goal.");
      case "abandon":
        return session.goalMode.active && (session.goalMode.end(), "Left the goal. Its changes stay.");
      case "check": {
        if (!rest || !session.goalMode.active) {
          return session.goalMode.active.check?.command ?? "The goal has no check yet.";
        }
        const { error } = await session.turn(
          signal,
          (limited) => session.goalMode.setCheck(rest, limited).then(() => ({ status: "done" })),
        );
        return error ?? `Check: ${rest}. Send a message to go on.`;
      }
      case "undo": {
        const report = await session.history.undo({
          paths: rest ? [rest] : [],
          lastTurn: session.log.state.changingTurns.at(-1),
        });
        tellOfUndo(session, "undo", report);
        const conflicts = report.conflicts.length > 0 ? ` Left alone, in conflict: ${listed(report.conflicts)}.` : "";
        return `Took back: ${listed(report.files.map(({ path }) => path)) || "nothing"}.${conflicts}`;
      }
      case "goal":
        return rest ? described(await session.send(rest, { signal, attached, goal: {} })) : "Usage: /goal WORDS";
      case "answer":
        session.goalMode.answer(rest);
        return described(await session.send(rest, { signal, attached }));
      default:
        return described(await session.send(text || "See the attachment.", { signal, attached }));
    }
  }

  async close(): Promise<void> {
    const session = this.#open?.session;
    this.#open = undefined;
    await session?.close();
  }
}

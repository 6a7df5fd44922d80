import type { SessionUpdate } from "@agentclientprotocol/sdk";
import type { EventBus, Result, TerraEvent } from "../../lib/base/mod.ts";
import type { PlanStep } from "../../lib/log/mod.ts";
import type { Output, Session } from "../../lib/session/mod.ts";
import { table } from "../cli/io.ts";
import { patch, receiptLines, undoText } from "../render/changes.ts";
import { styleFor } from "../render/style.ts";
import { fenced, ToolCalls } from "./tool_calls.ts";

const MOST_HELD = 100;
const STEP_STATUS = {
  pending: "pending",
  active: "in_progress",
  done: "completed",
  skipped: "completed",
} as const;

const chunk = (
  sessionUpdate: `${"agent_message" | "agent_thought" | "user_message"}_chunk`,
  text: string,
) => ({ sessionUpdate, content: { type: "text", text } }) satisfies SessionUpdate;

export const planUpdate = (steps: readonly PlanStep[]): SessionUpdate => ({
  sessionUpdate: "plan",
  entries: steps.map(({ text, status }) => ({
    content: text,
    priority: "medium",
    status: STEP_STATUS[status],
  })),
});

export function replayed({ role, text }: ReturnType<Session["transcript"]>[number]): SessionUpdate {
  if (role !== "tool") return chunk(`${role}_message_chunk`, text);
  return {
    sessionUpdate: "tool_call",
    toolCallId: crypto.randomUUID(),
    title: text,
    status: "completed",
  };
}

/**
 * Turns a session's events and outputs into an editor's updates. Those between turns wait for the
 * next.
 */
export class Updates implements EventBus {
  readonly calls: ToolCalls;
  readonly #held: SessionUpdate[] = [];
  #sink: ((update: SessionUpdate) => void) | undefined;

  constructor(cwd: string) {
    this.calls = new ToolCalls(cwd);
  }

  sendTo(sink: ((update: SessionUpdate) => void) | undefined): void {
    this.#sink = sink;
    if (sink) this.#held.splice(0).forEach((update) => sink(update));
  }

  #send(update: SessionUpdate | undefined): void {
    if (update && this.#sink) this.#sink(update);
    else if (update && this.#held.length < MOST_HELD) this.#held.push(update);
  }

  /** Terra's own words stand apart from the model's. */
  #say(text: string, language?: string): void {
    if (text) this.#send(chunk("agent_message_chunk", `\n\n${fenced(text, language)}\n\n`));
  }

  emit(event: TerraEvent): void {
    switch (event.type) {
      case "text":
        return this.#send(
          event.agent === "main" ? chunk("agent_message_chunk", event.delta) : undefined,
        );
      case "thinking":
        return this.#send(chunk("agent_thought_chunk", event.delta));
      case "tool_call":
        return this.#send(this.calls.begin(event));
      case "tool_result":
        return this.#send(this.calls.end(event));
      case "notice":
        if (event.level === "info") this.#send(chunk("agent_thought_chunk", `${event.text}\n\n`));
        return this.#say(event.level === "warn" ? event.text : "");
      case "receipt": {
        const { changed, check, not_undoable } = event.receipt;
        const hasNews = changed.length > 0 || check || not_undoable.length > 0;
        return this.#say(hasNews ? receiptLines(event.receipt).join("\n") : "");
      }
    }
  }

  /** A failure is the prompt's error, and a cancel needs no word. */
  #conclude({ status, questions, error }: Result): void {
    this.#say(questions.join("\n"));
    if (error && !["failed", "invalid", "interrupted"].includes(status)) this.#say(error);
  }

  show(output: Output): void {
    switch (output.kind) {
      case "text":
      case "insert":
        return this.#say(output.text);
      case "table":
        return this.#say(table(output.rows));
      case "diff":
        return this.#say(Bun.stripANSI(patch(output.files, styleFor(process.stdout))), "diff");
      case "reversal":
        return this.#say(undoText(output.report, output.verb, output.preview, "/"));
      case "result":
        return this.#conclude(output.result);
      case "resume":
        return this.#say(`To go on in session ${output.id}, open it from the editor's history.`);
    }
  }
}

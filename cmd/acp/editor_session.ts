import {
  type AgentContext,
  type ContentBlock,
  methods,
  type PromptResponse,
  type SessionModeState,
  type SessionUpdate,
  type ToolCallUpdate,
} from "@agentclientprotocol/sdk";
import { checked, oneOf, type Result, TerraError } from "../../lib/base/mod.ts";
import { APPROVAL_MODES } from "../../lib/config/mod.ts";
import type { Answer } from "../../lib/executor/mod.ts";
import type { Repository } from "../../lib/repository/mod.ts";
import type { Frontend, Session, Terra } from "../../lib/session/mod.ts";
import { type Choice, choicesFor, NO, YES } from "./permission.ts";
import { lineOf } from "./prompt.ts";
import { planUpdate, replayed, Updates } from "./updates.ts";

const MODES = [
  {
    id: "auto",
    name: "Auto",
    description: "Works inside the sandbox, and asks for what lies beyond it",
  },
  { id: "ask", name: "Ask", description: "Asks before each change" },
  { id: "read-only", name: "Read-only", description: "Changes nothing" },
];

/** The editor has its own way to do these, or cannot ask for more than a yes or a no. */
const NOT_OFFERED = ["resume", "sessions", "quit", "review-memory"];

/** One session, as an editor sees it. */
export class EditorSession {
  #turn: Promise<unknown> = Promise.resolve();
  #cancelled = new AbortController();
  #toldPlan = "[]";

  private constructor(
    private readonly session: Session,
    private readonly client: AgentContext,
    private readonly updates: Updates,
  ) {}

  static async open(
    terra: Terra,
    repository: Repository,
    client: AgentContext,
    resume?: string,
  ): Promise<EditorSession> {
    const updates = new Updates(repository.places.cwd);
    const session = await terra.openSession({
      repository,
      resume,
      bus: updates,
      approver: (request, signal) =>
        opened.#choose(updates.calls.asked(request), choicesFor(request), signal),
    });
    const opened: EditorSession = new EditorSession(session, client, updates);
    // The editor knows of the session only once it has the response.
    setTimeout(() => opened.#offerCommands());
    return opened;
  }

  get id(): string {
    return this.session.id;
  }

  get modes(): SessionModeState {
    return { currentModeId: this.session.approval, availableModes: MODES };
  }

  #send(update: SessionUpdate): Promise<void> {
    return this.client.notify(methods.client.session.update, { sessionId: this.id, update }).catch(
      () => {},
    );
  }

  #offerCommands(): void {
    const offered = this.session.commands(true).filter(({ name }) => !NOT_OFFERED.includes(name));
    const availableCommands = offered.map(({ name, help, argument }) => ({
      name,
      description: help,
      input: argument ? { hint: argument } : null,
    }));
    this.#send({ sessionUpdate: "available_commands_update", availableCommands });
  }

  #tellPlan(): void {
    const { plan } = this.session;
    if (JSON.stringify(plan) !== this.#toldPlan) this.#send(planUpdate(plan));
    this.#toldPlan = JSON.stringify(plan);
  }

  /** Only an option that was offered counts. */
  async #choose(toolCall: ToolCallUpdate, options: Choice[], signal: AbortSignal): Promise<Answer> {
    const { promise: stopped, resolve: stop } = Promise.withResolvers<undefined>();
    const giveUp = () => stop(undefined);
    signal.addEventListener("abort", giveUp);
    const asking = this.client.request(methods.client.session.requestPermission, {
      sessionId: this.id,
      toolCall,
      options,
    });
    const { outcome } = await Promise.race([asking.catch(() => undefined), stopped]) ?? {};
    signal.removeEventListener("abort", giveUp);
    const chosen = options.find(({ optionId }) =>
      outcome?.outcome === "selected" && outcome.optionId === optionId
    );
    return { kind: chosen?.optionId ?? "nobody" };
  }

  async #yesOrNo(question: string, signal: AbortSignal): Promise<string | undefined> {
    const title = question.replace(/\s*\[y\/n\]\s*$/i, "").replace(
      /^\[a\]ccept.*/,
      "Accept this plan?",
    );
    const toolCallId = crypto.randomUUID();
    const { kind } = await this.#choose({ toolCallId, title }, [YES, NO], signal);
    this.#send({
      sessionUpdate: "tool_call_update",
      toolCallId,
      status: kind === "yes" ? "completed" : "failed",
    });
    return kind === "nobody" ? undefined : kind;
  }

  async replay(): Promise<void> {
    for (const line of this.session.transcript()) await this.#send(replayed(line));
    this.#tellPlan();
  }

  setMode(id: string): void {
    this.session.chooseApproval(checked(oneOf(APPROVAL_MODES), id, "The mode"));
  }

  /** A prompt that comes during a turn waits for it. */
  prompt(blocks: ContentBlock[], withdrawn: AbortSignal): Promise<PromptResponse> {
    const signal = AbortSignal.any([withdrawn, this.#cancelled.signal]);
    const response = this.#turn.then(() => this.#run(blocks, signal));
    this.#turn = response.catch(() => {});
    return response;
  }

  async #run(blocks: ContentBlock[], signal: AbortSignal): Promise<PromptResponse> {
    const { session, updates } = this;
    const modeBefore = session.approval;
    let last: Result | undefined;
    const frontend: Frontend = {
      local: true,
      show(output) {
        if (output.kind === "result") last = output.result;
        updates.show(output);
      },
      ask: (question, fits) =>
        fits("yes") ? this.#yesOrNo(question, signal) : Promise.resolve(undefined),
    };
    updates.sendTo((update) => {
      this.#send(update);
      this.#tellPlan();
    });
    try {
      const line = lineOf(blocks, (text) => updates.show({ kind: "text", text }));
      if (!signal.aborted) await session.submit(line, frontend, signal);
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      updates.sendTo(undefined);
      this.#tellPlan();
      const currentModeId = session.approval;
      if (currentModeId !== modeBefore) {
        this.#send({ sessionUpdate: "current_mode_update", currentModeId });
      }
    }
    if (signal.aborted) return { stopReason: "cancelled" };
    // With this stop reason, the protocol promises that the prompt is not sent again.
    if (last && session.withdrawIfRefused(last)) return { stopReason: "refusal" };
    if (last?.status === "failed" || last?.status === "invalid") {
      throw new TerraError(last.error ?? "The turn failed.");
    }
    return { stopReason: last?.status === "limit" ? "max_turn_requests" : "end_turn" };
  }

  cancel(): void {
    this.#cancelled.abort();
    this.#cancelled = new AbortController();
  }

  kill(): void {
    this.session.kill();
  }

  async close(): Promise<void> {
    this.cancel();
    await this.#turn;
    await this.session.close();
  }
}

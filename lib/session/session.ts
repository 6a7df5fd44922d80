import { relative } from "node:path";
import { type FileChange, listed, type Result } from "../base/mod.ts";
import type { ApprovalMode } from "../config/mod.ts";
import {
  conversationBefore,
  type Gate,
  logPath,
  type PlanStep,
  type Proof,
  readTranscript,
  type TranscriptLine,
} from "../log/mod.ts";
import { isModelRefusal, textOf } from "../model/mod.ts";
import type { SlashCommand } from "./commands/command.ts";
import { commandsFor } from "./commands/table.ts";
import { dispatch, type TypedLine } from "./dispatch.ts";
import type { Frontend } from "./frontend.ts";
import { greeting } from "./greeting.ts";
import type { SendOptions } from "./options.ts";
import type { SessionParts } from "./parts.ts";

/**
 * One conversation with the agent: all that a frontend has of it. Its events go to the bus that it was
 * opened with.
 */
export class Session implements AsyncDisposable {
  readonly #parts: SessionParts;

  constructor(parts: SessionParts) {
    this.#parts = parts;
  }

  get id(): string {
    return this.#parts.log.id;
  }

  get model(): { name: string; endpoint: string } {
    const { provider, endpoint } = this.#parts.choice;
    return { name: provider.model, endpoint };
  }

  /** `answerable` says that words can answer one of the questions. */
  get goal(): { questions: readonly string[]; answerable: boolean } | undefined {
    const { goal, question } = this.#parts.goals;
    return goal
      ? { questions: goal.spec.openQuestions, answerable: question !== undefined }
      : undefined;
  }

  /** The last verdict, if the goal has had one. */
  get proof(): Proof | undefined {
    return this.#parts.goals.lastProof;
  }

  /** Whether that verdict is about the files as they are now. */
  get isProofCurrent(): boolean {
    return this.#parts.goals.proof !== undefined;
  }

  get gate(): Gate | undefined {
    return this.#parts.goals.gate;
  }

  get isNew(): boolean {
    return !this.#parts.log.state.messages.some(({ origin }) => origin === "user");
  }

  /** The agent's own edits that no commit would have. */
  get editsOutside(): string[] {
    return [...this.#parts.log.state.outside];
  }

  /** Tells the model something that is not the user's own words. */
  inform(text: string): void {
    this.#parts.log.note(this.#parts.masker.mask(text));
  }

  /**
   * Counts what `change` does to the files as the agent's work, so that it is proved with the rest.
   */
  async takeOver(change: () => Promise<void>): Promise<void> {
    const { checkout: { checkpoints, sandbox, policy }, goals } = this.#parts;
    await sandbox.state();
    await checkpoints.around({ agent: "main", cwd: policy.workspace, confined: false }, change);
    if (goals.goal?.checkedSince) goals.save({ checkedSince: Date.now() });
  }

  /** Settles when the checkout has all its dependencies. */
  async ready(): Promise<void> {
    await this.#parts.checkout.sandbox.state();
  }

  get lastReply(): string {
    const replies = this.#parts.log.state.messages.filter(({ role, origin }) =>
      role === "assistant" && !origin
    );
    return replies.map(textOf).findLast(Boolean) ?? "";
  }

  get approval(): ApprovalMode {
    return this.#parts.checkout.permissions.chosenApproval;
  }

  chooseApproval(mode: ApprovalMode): void {
    this.#parts.checkout.permissions.chooseApproval(mode);
  }

  get plan(): readonly PlanStep[] {
    return this.#parts.goals.plan.steps;
  }

  transcript(): TranscriptLine[] {
    const { stores, masker } = this.#parts;
    const lines = [...readTranscript(logPath(stores, this.id))];
    return lines.map(({ role, text }) => ({ role, text: masker.mask(text) }));
  }

  greeting(): Promise<string> {
    return greeting(this.#parts);
  }

  /**
   * Gives the agent a message, and runs until it is done. Whatever happens in the turn, the result
   * says so.
   */
  send(text: string, options: SendOptions = {}): Promise<Result> {
    return this.#parts.agent.send(text, options);
  }

  /** Takes whatever a user may type. It throws for a command that cannot be done. */
  submit(line: TypedLine, frontend: Frontend, signal: AbortSignal): Promise<void> {
    return dispatch(this.#parts, line, frontend, signal);
  }

  commands(local: boolean): Pick<SlashCommand, "name" | "argument" | "help">[] {
    return commandsFor(this.#parts, { local });
  }

  /** For a frontend that showed all the goal's questions at once, so that one reply answers them. */
  answerAll(text: string): void {
    const { goals } = this.#parts;
    while (goals.question) goals.answer(text);
  }

  /** Gives the running turn a message, which the model gets at its next step. */
  steer(text: string): void {
    this.#parts.agent.steer(text);
  }

  /** Messages that came too late for the last turn. */
  takeUnread(): string[] {
    return this.#parts.agent.takeUnread();
  }

  /** The files that the model may see, relative to the current folder. */
  files(): string[] {
    const { tree, policy } = this.#parts.checkout;
    return tree.visibleFiles().map((path) => relative(policy.settings.cwd, tree.absolute(path)));
  }

  /**
   * Takes the last turn out of the conversation if the model refused it, and returns whether it did.
   * The files that it changed stay so.
   */
  withdrawIfRefused({ error, changed }: Result): boolean {
    const { log, stores, memory } = this.#parts;
    const turn = log.state.sent.at(-1);
    if (!turn || !isModelRefusal(error)) return false;
    const { conversation } = conversationBefore(logPath(stores, log.id), turn);
    log.append({ type: "rewritten", messages: conversation.messages, reason: "a refusal" });
    memory.forgetShown();
    if (changed.length > 0) log.note(`A turn that was withdrawn changed ${listed(changed)}.`);
    return true;
  }

  /** Lets extensions put lines in the user's mouth. */
  onSubmit(take: (line: TypedLine) => void): void {
    this.#parts.extensions?.screen.onSubmit((text, isCommand) =>
      take({ text, verbatim: !isCommand })
    );
  }

  /** What a fresh monitor finds wrong with a change that is meant to do what was `asked`. */
  findFault(asked: string, files: FileChange[], signal: AbortSignal): Promise<string | undefined> {
    return this.#parts.findFault(asked, files, signal);
  }

  /** Stops every process at once, for when Terra exits without closing. */
  kill(): void {
    this.#parts.checkout.sandbox.close();
  }

  /** Stops background jobs, and frees the session for another process. */
  close(): Promise<void> {
    return this.#parts.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}

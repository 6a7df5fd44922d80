import type { Ending } from "../agent/mod.ts";
import { clip, type FileChange, listed, MAIN } from "../base/mod.ts";
import type { Checkout } from "../checkout/mod.ts";
import { type Executor, personalQuestion } from "../executor/mod.ts";
import { type Gate, isPass, type Proof, type SessionLog } from "../log/mod.ts";
import type { AgentMemory } from "../memory/mod.ts";
import {
  type FileQuestion,
  type Prover,
  sessionChange,
  type ShownProof,
  untestedLines,
} from "../proof/mod.ts";
import type { GoalState } from "./state.ts";

const MOST_FAILURES = 3;
const ESCALATE_AFTER = 2;

const SEND_BACK_FOR_PROOF =
  "The check passes, but no test went from red to green, and this goal needs one that does. " +
  "Add a test that fails without your change.";

const SEND_BACK_UNCHANGED =
  "You have changed no file. If the goal needs a change, make it. If it needs none, or cannot be met, " +
  "say why: that reply will be the answer.";

const sendBackUntested = (proof: Proof) =>
  [
    "The check passes. Terra then spoiled your change in small ways, and every test still passed with:",
    ...untestedLines(proof).map((line) => `- ${line}`),
    "For each place, add a test that would fail, or remove the code if the goal does not need it, or say why neither is right. " +
    "Leave the old tests as they are. You are asked this once, and Terra runs the check again if you change a file. " +
    "Your next reply will be the answer, so let it describe the whole change.",
  ].join("\n");

export interface ClaimParts {
  state: GoalState;
  prover: Prover;
  executor: Executor;
  memory: AgentMemory;
  checkout: Checkout;
  log: SessionLog;
  /** Returns whether a stronger model has taken over. */
  escalate(): boolean;
  /** A fresh monitor's finding against a change, if it has one. */
  findFault(words: string, files: FileChange[], signal: AbortSignal): Promise<string | undefined>;
}

/** Answers a claim that the goal is done: with a proof, and then with an ending or more work. */
export class Claims {
  #failures = 0;
  /** A finding of the review goes back to the model once. */
  #findings = 0;
  /** What the tests missed goes back to the model once in a goal, from a proof that has just been made. */
  #untested: "none" | "due" | "told" = "none";
  /** In this turn, the answer that was good enough until probes sent it back. */
  #answerBeforeProbes: string | undefined;
  #refusedOldFailures = false;
  /** What the model is told only once in a turn. */
  readonly #told = new Set<"unchanged" | "undelivered">();

  constructor(private readonly parts: ClaimParts) {}

  beginTurn(): void {
    this.#failures = 0;
    this.#refusedOldFailures = false;
    this.#answerBeforeProbes = undefined;
    this.#told.clear();
  }

  beginGoal(): void {
    this.#findings = 0;
    this.#untested = "none";
  }

  #ask(subject: string, reasons: string[], signal: AbortSignal, diff?: string): Promise<boolean> {
    return this.parts.executor.confirm(
      personalQuestion({ tool: "check", subject, reasons, diff }),
      signal,
    );
  }

  async #askAboutFile(
    { path, reasons, diff }: FileQuestion,
    hash: string,
    signal: AbortSignal,
  ): Promise<boolean> {
    const { state } = this.parts;
    const accepted = await this.#ask(
      path,
      [`The check passed, but it needs review. ${reasons.join(" ")}`, "Accept this change?"],
      signal,
      diff,
    );
    if (accepted) state.save({ accepted: { ...state.active.accepted, [path]: hash } });
    return accepted;
  }

  async #askAboutOldFailures(names: string[], signal: AbortSignal): Promise<boolean> {
    const { state } = this.parts;
    const reasons = [
      `These failed at the start, and still do: ${listed(names)}.`,
      "May they stay?",
    ];
    const mayStay = await this.#ask(state.active.check?.command ?? "", reasons, signal);
    if (mayStay) state.save({ options: { ...state.active.options, knownFailures: true } });
    this.#refusedOldFailures = !mayStay;
    return mayStay;
  }

  async #objection(files: FileChange[], signal: AbortSignal): Promise<string | undefined> {
    const finding = await this.parts.findFault(this.parts.state.active.words, files, signal);
    if (finding === undefined || ++this.#findings === 1) return finding;
    return await this.#ask("review", [finding, "Accept the change all the same?"], signal)
      ? undefined
      : finding;
  }

  /** A pass on these very files is not run again. */
  async #prove(gate: Gate, signal: AbortSignal): Promise<ShownProof | undefined> {
    const { state, prover, checkout, log, executor } = this.parts;
    const { rules } = checkout.constitution;
    await executor.stopJobs();
    const { proof: current, active: { words, options = {}, checkedSince } } = state;
    if (current && isPass(current.verdict)) return { ...current, output: "" };
    const canAsk = options.attended && !this.#refusedOldFailures;
    const proof = await prover.prove({
      gate,
      options,
      words,
      change: sessionChange(checkout, log),
      since: checkedSince,
      get accepted() {
        return state.active.accepted;
      },
      askAboutFile: (question, hash) => this.#askAboutFile(question, hash, signal),
      askAboutOldFailures: canAsk ? (names) => this.#askAboutOldFailures(names, signal) : undefined,
      objection: options.review || rules.review
        ? (files) => this.#objection(files, signal)
        : undefined,
    }, signal);
    // With no check, all that can be shown is an edit that would not be delivered.
    if (!state.active.check && proof.verdict !== "needs_review") return undefined;
    state.keepProof(proof);
    if (this.#untested !== "told") this.#untested = proof.untested.length > 0 ? "due" : "none";
    return proof;
  }

  async judge(answer: string, signal: AbortSignal): Promise<Ending | "again"> {
    const { state, executor, log, checkout: { constitution: { rules } } } = this.parts;
    const { check, options } = state.active;
    // With no need to verify, a check still counts when the user passed one for this goal.
    const required = rules.require_verification || Boolean(options?.check);
    const findingsBefore = this.#findings;
    const gate = check || options?.onlyHeld ? state.gate : undefined;
    const proof = gate && required ? await this.#prove(gate, signal) : undefined;
    const satisfied = state.judgeClaim() || (!proof && Boolean(options?.onlyHeld));
    const { verdict, reason } = await executor.judgeReply(answer, true, {
      actor: MAIN,
      log,
      tools: [],
    });
    if (proof && this.#untested === "due") {
      this.#untested = "told";
      if (verdict !== "block" && satisfied) this.#answerBeforeProbes = answer;
      log.note(sendBackUntested(proof));
      return "again";
    }
    if (proof) await this.#remember(proof, answer);
    if (verdict !== "block" && (satisfied || !required)) return { status: "done" };

    const problem = proof && !satisfied ? problemWith(proof) : reason ?? "There is no check.";
    log.note(
      `The goal is not verified. ${problem}${
        proof?.verdict === "failed" ? `\n${proof.output}` : ""
      }`,
    );
    const isFirstFinding = findingsBefore === 0 && this.#findings === 1;
    const modelCanMend = proof && !satisfied && this.#sendsBack(proof);
    if (proof?.verdict === "unchanged" && !modelCanMend) {
      return { status: "unverified", error: "Not verified. No file was changed." };
    }
    return isFirstFinding || modelCanMend
      ? "again"
      : { status: "unverified", error: `Not verified. ${problem}` };
  }

  /** Probes fail no change. If the second look is cut short, a pass on the same files still ends the goal. */
  settled(ending: Ending): Ending {
    const { state } = this.parts;
    const answer = this.#answerBeforeProbes;
    const isCutShort = ending.status === "limit" || ending.status === "failed";
    const stillPasses = answer !== undefined && isCutShort && state.satisfiedBy(state.proof);
    return stillPasses ? { status: "done", answer } : ending;
  }

  #sendsBack({ verdict, tampered }: Proof): boolean {
    if (verdict !== "unchanged" && verdict !== "needs_review") return this.#mayTryAgain();
    const isUndelivered = tampered.some((path) => this.parts.log.state.outside.has(path));
    const topic = verdict === "unchanged" ? verdict : isUndelivered && "undelivered";
    const isNews = topic && !this.#told.has(topic);
    if (isNews) this.#told.add(topic);
    // A stronger model may find the change that this one did not.
    return isNews || (verdict === "unchanged" && this.parts.escalate());
  }

  /** A model that takes over gets as many tries as the first had. */
  #mayTryAgain(): boolean {
    if (++this.#failures === ESCALATE_AFTER && this.parts.escalate()) this.#failures = 0;
    return this.#failures < MOST_FAILURES;
  }

  /** What waits for review may well be right, so it is remembered neither way. */
  async #remember(
    { verdict, command, changed, reasons }: ShownProof,
    answer: string,
  ): Promise<void> {
    const { state: { active: { words } }, memory } = this.parts;
    // A task's change is not in the project until it is merged, and may never be.
    const where = this.parts.checkout.places.isolation
      ? " (on a task's branch, which may not be merged)"
      : "";
    const goal = `Goal "${clip(words, 200)}"${where}`;
    const files = listed(changed) || "nothing";
    if (verdict === "needs_review" || verdict === "unchanged") return;
    if (verdict === "failed") {
      const content = `${goal} was not met by changing ${files}. ${reasons.join(" ")}`;
      return await memory.record("failed", words, { level: "L4", content });
    }
    const shown = verdict === "proved"
      ? `was verified by \`${command}\``
      : `left \`${command}\` passing`;
    await memory.record("path", words, {
      level: "L3",
      content: `${goal} ${shown} after changing ${files}. ${clip(answer, 300)}`,
    });
  }
}

function problemWith({ verdict, reasons, tampered }: Proof): string {
  if (isPass(verdict)) return SEND_BACK_FOR_PROOF;
  if (verdict === "unchanged") return SEND_BACK_UNCHANGED;
  if (verdict === "failed" || tampered.length === 0) return reasons.join(" ");
  return `The pass does not count, because of changes to ${listed(tampered)}. ${reasons.join(" ")}`;
}

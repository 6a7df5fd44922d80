import { relative } from "node:path";
import {
  type CommandOutcome,
  describeGrant,
  type EventBus,
  type Grant,
  listed,
  type Masker,
  notify,
  personalQuestion,
  TerraError,
} from "../base/mod.ts";
import type { PathPolicy } from "../config/mod.ts";
import { Audit } from "../log/mod.ts";
import { type Denial, findDenials, granted, type Guarded, type Sandbox, type Visit } from "../sandbox/mod.ts";
import { asUtf8, type Change, type Checkpoints, hashIn, kindOf, spelledOut, twinsAmong } from "../workspace/mod.ts";
import { type Approvals, isYes } from "./approvals.ts";
import type { Caller } from "./door.ts";
import { Gate } from "./gate.ts";
import { gitDesk } from "./git/desk.ts";
import { innerJudge } from "./git/inner_judge.ts";
import { writtenBack } from "./harm.ts";
import type { Launch } from "./launch.ts";
import type { Processes } from "./processes.ts";
import type { TurnRecord } from "./turn_record.ts";

const MOST_OFFERS = 4;
const MOST_TWINS = 5;
const MOST_VISITS = 50;
/** A command that made more files than this has not shown the agent what is in them. */
const MOST_KNOWN_FILES = 20;

interface CommandParts {
  sandbox: Sandbox;
  checkpoints: Checkpoints;
  policy: PathPolicy;
  bus: EventBus;
  masker: Masker;
  processes: Processes;
  approvals: Approvals;
  record: TurnRecord;
  gate: Gate;
  audit: Audit;
}

interface Ran extends CommandOutcome {
  guarded: Guarded;
}

/** With the grants that it came to have, for this once. */
export interface GrantedOutcome extends CommandOutcome {
  grants: readonly Grant[];
}

export const succeeded = ({ end }: CommandOutcome): boolean => end.kind === "exit" && end.code === 0;

const NOT_RUN_AGAIN =
  "Sandbox: the user has now allowed what it lacked. It had changed files, so run again only the part that failed.";

const withGrants = (launch: Launch, grants: Grant[]): Launch => ({
  ...launch,
  network: launch.network || grants.some(({ setting }) => setting === "network"),
  grants: [...launch.grants ?? [], ...grants],
});

function denialNote({ need, grant }: Denial): string {
  const flag = grant?.setting === "domains" ? `--allow-domain ${grant.value}, or ` : "";
  const remedy = grant ? ` The user can allow it with ${flag}${describeGrant(grant)} in .terra/constitution.toml.` : "";
  return `Sandbox: ${need}.${remedy}`;
}

/** Runs commands between checkpoints, and offers what the sandbox turned out to deny. */
export class Commands {
  /** Given to a command that was not run again, and so due to the next. */
  readonly #carried: Grant[] = [];

  constructor(private readonly parts: CommandParts) {}

  async run(launch: Launch, caller: Caller, signal: AbortSignal): Promise<GrantedOutcome> {
    const { processes, record, checkpoints } = this.parts;
    const { command } = launch;
    // Each command has its own process ids, so a job is stopped by its name.
    const job = processes.jobs.find(({ artifact }) => command.trim() === `kill ${artifact}`);
    if (job) {
      await processes.stop([job]);
      return { output: "Stopped.", end: { kind: "exit", code: 0 }, notes: [], grants: [] };
    }
    const outcome = await this.#runOffering(launch, caller, signal);
    if (outcome.end.kind !== "running" && !launch.throwaway) {
      const ending = { passed: succeeded(outcome), exited: outcome.end.kind === "exit" };
      record.commands.push({ agent: caller.actor.name, command, ...ending, mark: checkpoints.mark });
    }
    return outcome;
  }

  async #isConfined(): Promise<boolean> {
    return (await this.parts.sandbox.state()).kind === "on";
  }

  async #runOffering(first: Launch, caller: Caller, signal: AbortSignal): Promise<GrantedOutcome> {
    const confined = !first.outside && await this.#isConfined();
    let launch = withGrants(first, this.#carried.splice(0));
    for (let offers = 0;; offers++) {
      const markBefore = this.parts.checkpoints.mark;
      const visits = new Map<string, Visit>();
      const onHost = (visit: Visit) => this.#note(visit, visits, caller);
      const ran = await this.#runOnce({ ...launch, onHost }, confined, caller, signal);
      const outcome = { output: ran.output, end: ran.end, notes: ran.notes, grants: launch.grants ?? [] };
      if (confined && ran.end.kind === "running") outcome.notes.push(...this.#unpublished(launch, ran));
      if (!confined || ran.end.kind !== "exit") return outcome;
      const lackedCache = !succeeded(ran) && /read-only file system/i.test(ran.output);
      if (lackedCache && this.parts.sandbox.replaceCache(ran.output)) {
        outcome.notes.push(
          "Sandbox: a cache was read-only. The project now has one of its own there, so run it again.",
        );
        return outcome;
      }
      const denials = this.#denials(launch, ran, [...visits.values()]);
      // A host that was only tried on the side, as for telemetry, is worth no question.
      const mayAsk = offers < MOST_OFFERS && (!succeeded(ran) || launch.byName || visits.size === 0);
      const grants = mayAsk ? await this.#offer(denials, launch, caller, signal) : [];
      if (grants.length === 0) return { ...outcome, notes: [...ran.notes, ...denials.map(denialNote)] };
      if (launch.targets?.writes.length && this.parts.checkpoints.mark !== markBefore) {
        this.#carried.push(...launch.grants ?? [], ...grants);
        return { ...outcome, notes: [...ran.notes, NOT_RUN_AGAIN] };
      }
      launch = withGrants(launch, grants);
    }
  }

  /** What the command lacked, less what it had been granted already. */
  #denials(launch: Launch, ran: Ran, visits: Visit[]): Denial[] {
    const { sandbox: { settings }, policy } = this.parts;
    const held = [
      ...launch.grants ?? [],
      ...settings.env.map((value): Grant => ({ setting: "env", value })),
      ...settings.ports.map((value): Grant => ({ setting: "ports", value })),
      ...settings.sockets.map((value): Grant => ({ setting: "sockets", value })),
    ].map(describeGrant);
    const byName = launch.byName || settings.domains.length + granted(launch.grants, "domains").length > 0;
    const confinement = { ...launch, guarded: ran.guarded, network: launch.network || settings.network, byName };
    return findDenials(
      { command: launch.command, output: ran.output, failed: !succeeded(ran), visits },
      policy,
      confinement,
    )
      .filter(({ grant }) => !grant || !held.includes(describeGrant(grant)));
  }

  /** The grants that the user gave. */
  async #offer(denials: Denial[], launch: Launch, { actor }: Caller, signal: AbortSignal): Promise<Grant[]> {
    const wanted = denials.filter(({ grant, mere }) => grant && !mere);
    const grants = wanted.flatMap(({ grant }) => grant ?? []);
    if (grants.length === 0 || launch.readOnly || launch.throwaway) return [];
    const needs = wanted.map(({ need }) => `The sandbox stopped it: ${need}.`);
    const reasons = [...needs, "Allow that, and run it again?"];
    // The output that suggests a grant is the command's own, so only a person may act on it.
    const question = personalQuestion({ tool: launch.tool, subject: launch.command, reasons });
    const answer = await this.parts.approvals.ask({ ...question, agent: actor.name, grants }, signal);
    if (isYes(answer)) return grants;
    // It set out to fetch something, so the task may have waited for just this.
    if (launch.byName) {
      this.parts.record.refused.push({ tool: launch.tool, cage: "action", verdict: "ask", reason: needs.join(" ") });
      this.parts.record.unanswered ||= answer.kind === "nobody";
    }
    return [];
  }

  /** Each host enters the audit trail once for each command, before it is reached. */
  #note(visit: Visit, visits: Map<string, Visit>, { actor, log }: Caller): void {
    const subject = `${visit.host}:${visit.port}`;
    if (visits.has(subject) || (visit.refused && visits.size >= MOST_VISITS)) return;
    this.parts.audit.append({
      kind: "network",
      session: log.id,
      agent: actor.name,
      subject,
      verdict: visit.refused ? "block" : "pass",
    });
    visits.set(subject, visit);
  }

  #unpublished({ grants, network }: Launch, { output }: Ran): string[] {
    const { settings } = this.parts.sandbox;
    const port = /:\/\/(?:localhost|127\.0\.0\.1|0\.0\.0\.0):(\d+)/.exec(output)?.[1];
    const isOpen = network || settings.network ||
      [...settings.publish.map(String), ...granted(grants, "publish")].includes(port ?? "");
    return port && !isOpen
      ? [`Sandbox: the user's browser reaches that port only if the job is started with publish: ${port}.`]
      : [];
  }

  async #runOnce(launch: Launch, confined: boolean, caller: Caller, signal: AbortSignal): Promise<Ran> {
    const { checkpoints, processes } = this.parts;
    if (launch.throwaway) {
      const guarded = checkpoints.tree.guarded(launch.cwd);
      return { ...await processes.run(launch, guarded, signal), guarded };
    }
    const triesReadOnly = confined && launch.seemsReadOnly && !launch.background;
    if (launch.readOnly || triesReadOnly) {
      const guarded = checkpoints.tree.guarded(launch.cwd);
      const outcome = await processes.run({ ...launch, readOnly: true }, guarded, signal);
      const triedToWrite = outcome.end.kind === "exit" && !succeeded(outcome) &&
        /: Read-only file system$/m.test(outcome.output);
      if (launch.readOnly || !triedToWrite) return { ...outcome, guarded };
    }
    return this.#runWatched(launch, confined, caller, signal);
  }

  async #runWatched(launch: Launch, confined: boolean, caller: Caller, signal: AbortSignal): Promise<Ran> {
    const { checkpoints, processes, bus, record, masker, gate, policy } = this.parts;
    const { actor, log } = caller;
    const { tree } = checkpoints;
    const gitRefusals = new Set<string>();
    const judgeGit = innerJudge(gate, tree, launch, caller, signal);
    let wroteGit = false;
    const judge = (command: string) => {
      wroteGit = true;
      return judgeGit(command);
    };
    const deskFor = (guarded: Guarded) =>
      launch.judged && guarded.gitFolders.length > 0
        ? gitDesk({ git: tree.git, policy, guarded, judge, onRefusal: (reason) => gitRefusals.add(reason) })
        : undefined;
    const watch = {
      agent: actor.name,
      cwd: launch.cwd,
      confined,
      movesHead: () => wroteGit || !confined,
      targets: launch.targets,
      harm: (before: Buffer, after: Buffer) => writtenBack(asUtf8(before), asUtf8(after), masker),
      signal,
      onWait: () => notify(bus, "info", "Waiting for another Terra's command in this workspace."),
    };
    let ran: Ran | undefined;
    const { changes, lost, rolledBack, spoilt } = await checkpoints.around(watch, async (guarded) => {
      ran = { ...await processes.run({ ...launch, gitDesk: deskFor(guarded) }, guarded, signal), guarded };
      if (ran.end.kind === "running") return { ended: processes.endOf(ran.end.artifact) };
    });
    if (!ran) throw new TerraError("The command did not start.");
    // The agent made these, so it need not read them before it writes them again.
    const created = changes.filter(({ before, after }) => before === "" && kindOf(after) === "file");
    for (const { path, after } of changes.length <= MOST_KNOWN_FILES ? created : []) {
      log.append({ type: "seen", path: checkpoints.tree.absolute(path), hash: hashIn(after) });
    }
    for (const path of lost) record.notUndoable.add(path);
    const guarded = `Changes to guarded paths were rolled back: ${listed(rolledBack)}. ` +
      "If they were the user's, `terra redo` returns them.";
    const refusals = [
      ...rolledBack.length > 0 ? [{ cage: "meta", reason: guarded }] : [],
      ...spoilt.map((why) => ({ cage: "knowledge", reason: `A change was rolled back: ${why}` })),
    ].map((refusal) => ({ ...refusal, tool: "bash", verdict: "block" as const }));
    for (const refusal of refusals) {
      record.refused.push(refusal);
      bus.emit({ type: "verdict", agent: actor.name, ...refusal });
    }
    const { output } = ran;
    const unheard = [...gitRefusals].filter((reason) => !output.includes(reason)).map((reason) => `Sandbox: ${reason}`);
    return {
      ...ran,
      notes: [...ran.notes, ...unheard, ...refusals.map(({ reason }) => reason), ...this.#twinNotes(changes)],
    };
  }

  #twinNotes(changes: readonly Change[]): string[] {
    const { checkpoints: { tree }, policy, bus } = this.parts;
    const shown = (real: string) => spelledOut(relative(policy.workspace, real));
    const created = changes.filter(({ before }) => before === "").map(({ path }) => tree.absolute(path));
    const notes = twinsAmong(created).slice(0, MOST_TWINS)
      .map(([made, twin]) => `The command made ${shown(made)} beside ${shown(twin)}, which looks the same.`);
    for (const note of notes) notify(bus, "warn", note);
    return notes;
  }
}

import { describeGrant, type Grant, granted } from "../config/mod.ts";
import type { Audit } from "../log/mod.ts";
import { type Denial, findDenials, type Sandbox, type Visit } from "../sandbox/mod.ts";
import { type Approvals, isYes } from "./approvals.ts";
import type { Caller } from "./door.ts";
import type { Launch } from "./launch.ts";
import { personalQuestion } from "./question.ts";
import type { CommandOutcome } from "./tool.ts";
import { type Ran, succeeded, Watched, type WatchedParts } from "./watched.ts";

const MOST_OFFERS = 4;
const MOST_VISITS = 50;

interface CommandParts extends WatchedParts {
  sandbox: Sandbox;
  approvals: Approvals;
  audit: Audit;
}

/** With the grants that it came to have, for this once. */
export interface GrantedOutcome extends CommandOutcome {
  grants: readonly Grant[];
}

const NOT_RUN_AGAIN =
  "Sandbox: the user has now allowed what it lacked. It had changed files, so run again only the part that failed.";

const withGrants = (launch: Launch, grants: Grant[]): Launch => ({
  ...launch,
  network: launch.network || grants.some(({ setting }) => setting === "network"),
  grants: [...launch.grants ?? [], ...grants],
});

function denialNote({ need, grant }: Denial): string {
  const flag = grant?.setting === "domains" ? `--allow-domain ${grant.value}, or ` : "";
  const remedy = grant
    ? ` The user can allow it with ${flag}${describeGrant(grant)} in .terra/constitution.toml.`
    : "";
  return `Sandbox: ${need}.${remedy}`;
}

/** Runs commands, and offers what the sandbox turned out to deny. */
export class Commands {
  readonly #watched: Watched;

  constructor(private readonly parts: CommandParts) {
    this.#watched = new Watched(parts);
  }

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
      record.commands.push({
        agent: caller.actor.name,
        command,
        ...ending,
        mark: checkpoints.mark,
      });
    }
    return outcome;
  }

  async #isConfined(): Promise<boolean> {
    return (await this.parts.sandbox.state()).kind === "on";
  }

  async #runOffering(first: Launch, caller: Caller, signal: AbortSignal): Promise<GrantedOutcome> {
    const confined = !first.outside && await this.#isConfined();
    const { grantsDue } = this.parts.record;
    let launch = withGrants(first, grantsDue.get(caller.actor.name) ?? []);
    grantsDue.delete(caller.actor.name);
    for (let offers = 0;; offers++) {
      const markBefore = this.parts.checkpoints.mark;
      const visits = new Map<string, Visit>();
      const onHost = (visit: Visit) => this.#note(visit, visits, caller);
      const ran = await this.#watched.run({ ...launch, onHost }, confined, caller, signal);
      const outcome = {
        output: ran.output,
        end: ran.end,
        notes: ran.notes,
        grants: launch.grants ?? [],
      };
      if (confined && ran.end.kind === "running") {
        outcome.notes.push(...this.#unpublished(launch, ran));
      }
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
      const mayAsk = offers < MOST_OFFERS &&
        (!succeeded(ran) || launch.byName || visits.size === 0);
      const grants = mayAsk ? await this.#offer(denials, launch, caller, signal) : [];
      if (grants.length === 0) {
        return { ...outcome, notes: [...ran.notes, ...denials.map(denialNote)] };
      }
      if (launch.targets?.writes.length && this.parts.checkpoints.mark !== markBefore) {
        grantsDue.set(caller.actor.name, [...launch.grants ?? [], ...grants]);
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
    const byName = launch.byName ||
      settings.domains.length + granted(launch.grants, "domains").length > 0;
    const confinement = {
      ...launch,
      guarded: ran.guarded,
      network: launch.network || settings.network,
      byName,
    };
    return findDenials(
      { command: launch.command, output: ran.output, failed: !succeeded(ran), visits },
      policy,
      confinement,
    )
      .filter(({ grant }) => !grant || !held.includes(describeGrant(grant)));
  }

  /** The grants that the user gave. */
  async #offer(
    denials: Denial[],
    launch: Launch,
    { actor }: Caller,
    signal: AbortSignal,
  ): Promise<Grant[]> {
    const wanted = denials.filter(({ grant, mere }) => grant && !mere);
    const grants = wanted.flatMap(({ grant }) => grant ?? []);
    if (grants.length === 0 || launch.readOnly || launch.throwaway) return [];
    const needs = wanted.map(({ need }) => `The sandbox stopped it: ${need}.`);
    const reasons = [...needs, "Allow that, and run it again?"];
    // The output that suggests a grant is the command's own, so only a person may act on it.
    const question = personalQuestion({ tool: launch.tool, subject: launch.command, reasons });
    const answer = await this.parts.approvals.ask(
      { ...question, agent: actor.name, grants },
      signal,
    );
    if (isYes(answer)) return grants;
    // It set out to fetch something, so the task may have waited for just this.
    if (launch.byName) {
      this.parts.record.refused.push({
        tool: launch.tool,
        cage: "action",
        verdict: "ask",
        reason: needs.join(" "),
      });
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
      ? [
        `Sandbox: the user's browser reaches that port only if the job is started with publish: ${port}.`,
      ]
      : [];
  }
}

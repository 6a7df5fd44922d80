import type { Checkout } from "../checkout/mod.ts";
import { describeGrant, type Grant, granted, opensNetwork } from "../config/mod.ts";
import type { Audit } from "../log/mod.ts";
import { type Denial, findDenials, type Guarded, type Visit } from "../sandbox/mod.ts";
import { type Approvals, isYes } from "./approvals.ts";
import type { Caller } from "./call.ts";
import { type ShellCommand, succeeded } from "./command.ts";
import { personalQuestion } from "./question.ts";
import type { CommandOutcome } from "./tool.ts";
import type { TurnRecord } from "./turn_record.ts";

const MOST_VISITS = 50;

export interface OfferParts {
  checkout: Checkout;
  approvals: Approvals;
  audit: Audit;
  record: TurnRecord;
}

function denialNote({ need, grant }: Denial): string {
  const flag = grant?.setting === "domains" ? `--allow-domain ${grant.value}, or ` : "";
  const remedy = grant
    ? ` The user can allow it with ${flag}${describeGrant(grant)} in .terra/constitution.toml.`
    : "";
  return `Sandbox: ${need}.${remedy}`;
}

/** Works out what the sandbox denied one run of a command, and offers that to the user. */
export class Offers {
  readonly #visits = new Map<string, Visit>();

  constructor(
    private readonly parts: OfferParts,
    private readonly command: ShellCommand,
    private readonly caller: Caller,
  ) {}

  get #held(): Grant[] {
    return [...this.parts.checkout.sandbox.grants, ...this.command.grants ?? []];
  }

  /** Each host enters the audit trail once, before it is reached. */
  readonly noteVisit = (visit: Visit): void => {
    const { actor, log } = this.caller;
    const subject = `${visit.host}:${visit.port}`;
    if (this.#visits.has(subject) || (visit.refused && this.#visits.size >= MOST_VISITS)) return;
    const verdict = visit.refused ? "block" : "pass";
    this.parts.audit.append({
      kind: "network",
      session: log.id,
      agent: actor.name,
      subject,
      verdict,
    });
    this.#visits.set(subject, visit);
  };

  /** Returns the grants that the user has `given`, or else `notes` for the model. */
  async after(
    ran: CommandOutcome,
    guarded: Guarded,
    mayAsk: boolean,
    signal: AbortSignal,
  ): Promise<{ notes: string[]; given: Grant[] }> {
    if (ran.end.kind === "running") return { notes: this.#unpublished(ran.output), given: [] };
    if (ran.end.kind !== "exit") return { notes: [], given: [] };
    const lackedCache = !succeeded(ran) &&
      /read-only file system|operation not permitted/i.test(ran.output);
    if (lackedCache && this.parts.checkout.sandbox.replaceCache(ran.output)) {
      const note =
        "Sandbox: a cache was read-only. The project now has one of its own there, so run it again.";
      return { notes: [note], given: [] };
    }
    const denials = this.#denials(ran, guarded);
    // A host that was only tried on the side, as for telemetry, is worth no question.
    const matters = !succeeded(ran) || this.command.byName || this.#visits.size === 0;
    const given = mayAsk && matters ? await this.#offer(denials, signal) : [];
    return { notes: denials.map(denialNote), given };
  }

  /** What the command lacked, less what it had been granted already. */
  #denials(ran: CommandOutcome, guarded: Guarded): Denial[] {
    const { command, cwd, access, network, byName } = this.command;
    const held = this.#held;
    const confinement = {
      cwd,
      guarded,
      readOnly: access.kind === "read",
      network: network || opensNetwork(held),
      byName: byName || granted(held, "domains").length > 0,
    };
    const seen = {
      command,
      output: ran.output,
      failed: !succeeded(ran),
      visits: [...this.#visits.values()],
    };
    const isHeld = (grant: Grant) => held.map(describeGrant).includes(describeGrant(grant));
    return findDenials(seen, this.parts.checkout.policy, confinement)
      .filter(({ grant }) => !grant || !isHeld(grant));
  }

  async #offer(denials: Denial[], signal: AbortSignal): Promise<Grant[]> {
    const { tool, command, access, byName } = this.command;
    const wanted = denials.filter(({ grant, mere }) => grant && !mere);
    const grants = wanted.flatMap(({ grant }) => grant ?? []);
    if (grants.length === 0 || access.kind === "read" || this.caller.unattended) return [];
    const needs = wanted.map(({ need }) => `The sandbox stopped it: ${need}.`);
    const reasons = [...needs, "Allow that, and run it again?"];
    // The output that suggests a grant is the command's own, so only a person may act on it.
    const question = personalQuestion({ tool, subject: command, reasons });
    const agent = this.caller.actor.name;
    const answer = await this.parts.approvals.ask({ ...question, agent, grants }, signal);
    if (isYes(answer)) return grants;
    // It set out to fetch something, so the task may have waited for just this.
    const refusal = { tool, cage: "action", verdict: "ask", reason: needs.join(" ") } as const;
    if (byName) this.parts.record.refuse(refusal, answer.kind === "nobody");
    return [];
  }

  #unpublished(output: string): string[] {
    const port = /:\/\/(?:localhost|127\.0\.0\.1|0\.0\.0\.0):(\d+)/.exec(output)?.[1];
    const isOpen = this.command.network || opensNetwork(this.#held);
    if (!port || isOpen || granted(this.#held, "publish").includes(port)) return [];
    return [
      `Sandbox: the user's browser reaches that port only if the job is started with publish: ${port}.`,
    ];
  }
}

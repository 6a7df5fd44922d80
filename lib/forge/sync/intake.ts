import { clip, TerraError } from "../../base/mod.ts";
import type { Issue } from "../forge.ts";
import { idOfIssue, IssueTooLong, noteIssue, queueIssue, type TaskTemplate } from "../issues.ts";
import { branchOnForge } from "../publish.ts";
import { visibleCharacters } from "../text/visible.ts";
import type { IssueStanding } from "../trust.ts";
import type { Visit } from "../visit.ts";
import { type Happening, seenAt, type Snapshot } from "./happening.ts";

const EDITED =
  "This issue may have been edited after it was labelled, so Terra has not taken it. " +
  "Someone with write access can read it as it is now, take the label off, and put it on again.";

export interface IntakeOptions {
  label: string;
  template: TaskTemplate;
}

/** Turns labelled issues into tasks: one for each time that a writer puts the label on. */
export class Intake {
  #pushed: Promise<string[]> | undefined;

  constructor(
    private readonly visit: Visit,
    private readonly snapshot: Snapshot,
    private readonly options: IntakeOptions,
  ) {}

  /** `usedUntil` is the time up to which a label has had its task. */
  async consider(issue: Issue, usedUntil: number): Promise<Happening | undefined> {
    const { visit } = this;
    const standing = await visit.writers.standingOf(issue, this.options.label);
    const isUsed = standing.kind !== "unlabelled" && standing.labelledAt <= usedUntil;
    const happening = isUsed ? undefined : await this.#take(issue, standing);
    const wasQueued = happening?.kind === "queued" && standing.kind === "vouched";
    await noteIssue(visit, issue.number, {
      usedUntil: wasQueued ? standing.labelledAt : usedUntil,
      seen: seenAt(issue, this.snapshot),
    });
    return happening;
  }

  async #take(issue: Issue, standing: IssueStanding): Promise<Happening> {
    const { visit, visit: { forge, link } } = this;
    const { number, url } = issue;
    const passedOver = (why: string): Happening => ({
      kind: "passed_over",
      id: null,
      url,
      summary: `Passed over #${number}. ${why}`,
    });
    if (standing.kind === "unlabelled") {
      return passedOver("Whoever labelled it has no write access.");
    }
    if (standing.kind === "edited") {
      await visit.sayOnce(number, `edited-${standing.labelledAt}`, EDITED);
      return passedOver("It has changed since it was labelled. Read it, and then label it again.");
    }
    const id = idOfIssue(forge.address, number, standing.labelledAt);
    const branch = branchOnForge(id);
    if ((await (this.#pushed ??= link.origin.ownBranches())).includes(branch)) {
      return passedOver(`Another clone has its task, and has pushed ${branch}.`);
    }
    const upstream = await visit.defaultBranch();
    const base = await visit.baseTip(upstream);
    if (!base) {
      throw new TerraError(`origin has no branch ${upstream} for a task to start from. Push one.`);
    }
    try {
      await queueIssue(visit, issue, id, { ...this.options.template, base, upstream });
    } catch (error) {
      if (!(error instanceof IssueTooLong)) throw error;
      await visit.sayOnce(number, `long-${standing.labelledAt}`, error.message);
      return passedOver(error.message);
    }
    return {
      kind: "queued",
      id,
      url,
      summary: `Queued #${number}: ${clip(visibleCharacters(issue.title), 72)}`,
    };
  }
}

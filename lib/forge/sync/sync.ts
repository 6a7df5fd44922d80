import { messageOf, TerraError } from "../../base/mod.ts";
import { type Backlog, mergedTasks, type Notes, publishedIn } from "../../tasks/mod.ts";
import type { ForgeLink } from "../connect.ts";
import type { Issue, Pull } from "../forge.ts";
import { ForgeError } from "../hosts/api.ts";
import { issueNoteIn, openTasksByIssue } from "../issues.ts";
import { Visit } from "../visit.ts";
import { Errand } from "./errand.ts";
import type { Happening, Snapshot } from "./happening.ts";
import { Intake, type IntakeOptions } from "./intake.ts";

/** So that a pass with nothing new has a fixed cost. They take turns. */
const MOST_POLLED = 5;

export interface SyncOptions extends IntakeOptions {
  onHappening(happening: Happening): void;
}

/** With no forge, no token or no more requests, the next task would fare no better. */
const endsThePass = (error: unknown) =>
  !(error instanceof TerraError) ||
  (error instanceof ForgeError && [0, 401, 429].includes(error.code));

const byNumber = <T extends Issue | Pull>(all: T[]) => new Map(all.map((one) => [one.number, one]));

class Pass {
  constructor(private readonly visit: Visit, private readonly options: SyncOptions) {}

  async run(): Promise<void> {
    const { forge, backlog } = this.visit;
    const notes = await backlog.notes();
    const mayBeOpen = (own: Notes) =>
      publishedIn(own).pull?.number && publishedIn(own).ended !== "merged";
    const issues = byNumber(await forge.openIssues(this.options.label));
    const pulls = byNumber(notes.values().some(mayBeOpen) ? await forge.openPulls() : []);
    const snapshot = { issues, pulls, time: forge.time };
    await this.#runErrands(snapshot, notes);
    await this.#takeIssues(snapshot);
  }

  async #attempt(about: Pick<Happening, "id" | "url">, work: () => Promise<void>): Promise<void> {
    try {
      await work();
    } catch (error) {
      if (endsThePass(error)) throw error;
      this.options.onHappening({ kind: "problem", ...about, summary: messageOf(error) });
    }
  }

  async #runErrands(snapshot: Snapshot, notes: Map<string, Notes>): Promise<void> {
    const { visit, visit: { backlog, git } } = this;
    const local = new Set((await backlog.local.list()).map(({ id }) => id));
    const errands = (await backlog.list()).flatMap((task) => {
      const { pull, ended } = publishedIn(notes.get(task.id));
      const isOpen = ended
        ? snapshot.pulls.has(pull?.number ?? 0)
        : task.request.issue ?? pull?.number;
      const found = { task, queue: local.has(task.id) ? backlog.local : visit.queue };
      return isOpen
        ? {
          task,
          errand: new Errand(visit, snapshot, found, notes.get(task.id), this.options.onHappening),
        }
        : [];
    });
    const polled = errands.filter(({ errand }) => errand.needsPolling)
      .sort((one, other) => one.errand.polled - other.errand.polled).slice(0, MOST_POLLED);
    const merged = mergedTasks(git);
    // A task that waits for its start begins from the tip that was last fetched.
    const upstreams = errands.flatMap(({ task }) =>
      task.status === "queued" && task.request.upstream || []
    );
    for (const branch of new Set(upstreams)) await visit.baseTip(branch);
    for (const one of errands) {
      const { id, request } = one.task;
      const how = {
        polls: one.errand.cannotWait || polled.includes(one),
        isMergedHere: merged.includes(id),
      };
      await this.#attempt({ id, url: request.issue?.url ?? null }, () => one.errand.run(how));
    }
  }

  async #takeIssues(snapshot: Snapshot): Promise<void> {
    const { visit, options } = this;
    const notes = await visit.backlog.notes();
    const taken = openTasksByIssue(await visit.backlog.list(), notes);
    const intake = new Intake(visit, snapshot, options);
    for (const issue of snapshot.issues.values()) {
      const { usedUntil, seen } = issueNoteIn(notes.get(""), issue.number);
      if (taken.has(issue.number) || seen === issue.updatedAt) continue;
      await this.#attempt({ id: null, url: issue.url }, async () => {
        const happening = await intake.consider(issue, usedUntil);
        if (happening) options.onHappening(happening);
      });
    }
  }
}

/** One pass. Repeating it, also after a kill, makes nothing twice. */
export const syncOnce = (link: ForgeLink, backlog: Backlog, options: SyncOptions): Promise<void> =>
  Visit.make(link, backlog, (visit) => new Pass(visit, options).run());

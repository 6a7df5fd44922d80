import type { IsolatedCheckout } from "../checkout/mod.ts";
import {
  addDomain,
  addGrant,
  findPlaces,
  type Grant,
  loadRules,
  type Places,
  prepareStores,
  type Rules,
  storeFolder,
  storeOwner,
} from "../config/mod.ts";
import { Git } from "../git/mod.ts";
import { Audit, listSessions, type SessionSummary } from "../log/mod.ts";
import { type Project, surveyWorkspace, type Workspace } from "../workspace/mod.ts";
import type { ProjectOptions, TerraOptions } from "./options.ts";

/** What outlasts sessions and checkouts: settings, trust, grants, memory and the audit trail. */
export class Repository {
  readonly places: Places;

  /** With `checkout`, sessions work there, under the rules of the user's own. */
  constructor(readonly options: TerraOptions, readonly checkout?: IsolatedCheckout) {
    this.places = findPlaces(options.folder ?? process.cwd());
  }

  /**
   * Reads the rules anew, so that a server's next task obeys what the user has changed. It writes
   * nothing.
   */
  async look(amend = (rules: Rules, _: Git) => rules): Promise<Project> {
    if (this.checkout) {
      const project = await this.checkout.adopt(loadRules(this.places, this.options));
      return { ...project, ...amend(project, project.git) };
    }
    const opening = Git.open(this.places.workspace);
    const loaded = loadRules(this.places, this.options);
    const git = await opening;
    const rules = amend(loaded, git);
    return { ...rules, ...surveyWorkspace(rules, git) };
  }

  /** The folder of the stores, made if it is missing. */
  stores({ git }: Workspace): string {
    return prepareStores(this.places, git.tracked);
  }

  /** The folder of a store that all the repository's worktrees have in common. */
  sharedStores(workspace: Workspace, store: string): string {
    const owner = storeOwner(this.places, store);
    if (owner === this.places) return this.stores(workspace);
    const tracked = new Git(owner.workspace).run(["ls-files", "-z", "--", ".terra"]);
    return prepareStores(owner, tracked?.split("\0") ?? []);
  }

  sessions(most?: number): SessionSummary[] {
    return listSessions(storeFolder(this.places), most);
  }

  /**
   * Each borrower opens the stores for itself: a handle that a server kept would outlive a `git
   * clean`.
   */
  audit(workspace: Workspace): Promise<Audit> {
    return Audit.open(this.stores(workspace), this.places);
  }

  saveGrant(grant: Grant, everywhere = false): void {
    if (everywhere && grant.setting === "domains") addDomain(this.places, grant.value);
    else addGrant(this.places, grant);
  }
}

export const openProject = (options: ProjectOptions): Promise<Project> =>
  new Repository(options).look();

import { invalid, isWithin } from "../base/mod.ts";
import { checkoutsFolder, type IsolatedCheckout } from "../checkout/mod.ts";
import {
  addDomain,
  addGrant,
  findPlaces,
  type Grant,
  loadRules,
  type Places,
  prepareStores,
  storeFolder,
  storeOwner,
} from "../config/mod.ts";
import { Git } from "../git/mod.ts";
import { Audit, latestSession, listSessions, type SessionSummary } from "../log/mod.ts";
import { type Project, surveyWorkspace, type Workspace } from "../workspace/mod.ts";
import type { ProjectOptions, TerraOptions } from "./options.ts";

/** What outlasts sessions and checkouts: settings, trust, grants, memory and the audit trail. */
export class Repository {
  readonly places: Places;

  readonly options: TerraOptions;

  /** With `checkout`, sessions work there, under the rules of the user's own. */
  constructor(options: TerraOptions, readonly checkout?: IsolatedCheckout) {
    const { script, provider, folder = process.cwd() } = options;
    if (script && provider && provider !== "dry-run") {
      throw invalid("--script plays through DryRun. Leave out --provider.");
    }
    this.options = script ? { ...options, provider: "dry-run" } : options;
    const { terraHome = process.env.TERRA_HOME } = options;
    this.places = findPlaces(folder, { ...process.env, TERRA_HOME: terraHome });
  }

  withOptions(options: TerraOptions): Repository {
    return new Repository({ ...this.options, ...options }, this.checkout);
  }

  within(checkout: IsolatedCheckout): Repository {
    return new Repository(this.options, checkout);
  }

  /** Reads the rules anew, so that a server's next task obeys what the user has changed. */
  async look(): Promise<Project> {
    if (this.checkout) return this.checkout.adopt(loadRules(this.places, this.options));
    // git lists the tracked files meanwhile.
    const opening = Git.open(this.places.workspace);
    return surveyWorkspace(loadRules(this.places, this.options), await opening);
  }

  /** The folder of the stores, made if it is missing. */
  stores({ git }: Workspace): string {
    return prepareStores(this.places, git.tracked);
  }

  /** The folder of a store that all the repository's worktrees have in common. */
  sharedStores(workspace: Workspace, store: string): string {
    const owner = storeOwner(this.places, store);
    if (owner === this.places) return this.stores(workspace);
    const tracked = new Git(owner.workspace).ask(["ls-files", "-z", "--", ".terra"]);
    return prepareStores(owner, tracked?.split("\0") ?? []);
  }

  /** The user's own, and not that of a task, whose files were in a checkout. */
  latestSession(): string | undefined {
    const checkouts = checkoutsFolder(this.places);
    return latestSession(storeFolder(this.places), (folder) => !isWithin(folder, checkouts));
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

  saveGrant(grant: Grant, everywhere: boolean): Promise<void> {
    const isUsers = everywhere && grant.setting === "domains";
    return isUsers ? addDomain(this.places, grant.value) : addGrant(this.places, grant);
  }
}

export const openProject = (options: ProjectOptions): Promise<Project> =>
  new Repository(options).look();

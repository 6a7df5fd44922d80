import type { Grant } from "../base/mod.ts";
import {
  addGrant,
  findPlaces,
  loadRules,
  type Places,
  prepareStores,
  type Rules,
  storeFolder,
  Trust,
} from "../config/mod.ts";
import { Audit, listSessions, type SessionSummary } from "../log/mod.ts";
import { MemoryStores, type OpenMemory } from "../memory/mod.ts";
import { Git, surveyWorkspace, type Workspace } from "../workspace/mod.ts";
import { fixedEntries } from "./fixed_memory.ts";
import type { ProjectOptions } from "./options.ts";

/** A workspace with its rules, as they were at one moment. */
export interface Project extends Rules, Workspace {}

/** What outlasts sessions and checkouts: settings, trust, grants, memory and the audit trail. */
export class Repository implements AsyncDisposable {
  readonly places: Places;
  #audit: Promise<Audit> | undefined;
  #memory: MemoryStores | undefined;

  constructor(private readonly options: ProjectOptions) {
    this.places = findPlaces(options.folder ?? process.cwd());
  }

  /** Reads the rules anew, so that a server's next task obeys what the user has changed. It writes nothing. */
  async look(): Promise<Project> {
    const opening = Git.open(this.places.workspace);
    const rules = loadRules(this.places, this.options);
    return { ...rules, ...surveyWorkspace(rules, await opening) };
  }

  /** The folder of the stores, made if it is missing. */
  stores({ git }: Workspace): string {
    return prepareStores(this.places, git.tracked);
  }

  sessions(most?: number): SessionSummary[] {
    return listSessions(storeFolder(this.places), most);
  }

  async audit(workspace: Workspace): Promise<Audit> {
    try {
      return await (this.#audit ??= Audit.open(this.stores(workspace), this.places));
    } catch (error) {
      this.#audit = undefined;
      throw error;
    }
  }

  memory(project: Project, warn: (text: string) => void): OpenMemory {
    this.#memory ??= new MemoryStores(this.stores(project), this.places.terraHome);
    return this.#memory.open(fixedEntries(project, warn), warn);
  }

  saveGrant(grant: Grant): void {
    addGrant(this.places, new Trust(this.places), grant);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#memory?.[Symbol.asyncDispose]();
    await this.#audit?.then((audit) => audit.close(), () => {});
  }
}

export const openProject = (options: ProjectOptions): Promise<Project> => new Repository(options).look();

import { join, relative } from "node:path";
import { foldersAbove, type Masker, messageOf } from "../../base/mod.ts";
import type { Checkout } from "../../checkout/mod.ts";
import type { Caller } from "../../executor/mod.ts";
import type { SessionLog } from "../../log/mod.ts";
import type { Supervisor } from "../loop.ts";
import { withImports } from "./imports.ts";
import { findNamed, inProject, isFile } from "./project_files.ts";
import { skillsNote } from "./skills.ts";
import { environmentNote, repositoryNote } from "./surroundings.ts";

const NAMES = ["agents.md", "claude.md"];

/**
 * What every agent is told, by topic. Each file is read once; the date and the test command are as
 * of each call.
 */
export class Instructions {
  readonly #standing = new Map<string, string | undefined>();
  readonly #nested = new Map<string, string | undefined>();
  #repository: string | undefined;

  constructor(
    private readonly workspace: Checkout,
    private readonly masker: Masker,
    warn: (text: string) => void,
  ) {
    const { policy, constitution, places: { terraHome, home } } = workspace;
    const principles = constitution.rules.principles.map((rule) => `- ${rule}`).join("\n");
    const usersFile = findNamed(terraHome, ["agents.md"], isFile);
    const usersText = usersFile && withImports(usersFile, usersFile, home, isFile);
    this.#standing.set(
      "user",
      usersText && `The user's instructions for every project:\n${usersText}`,
    );
    this.#standing.set("principles", principles && `The project's rules:\n${principles}`);
    const here = relative(policy.workspace, policy.settings.cwd);
    for (const folder of ["", ...here ? foldersAbove(`${here}/`) : []]) {
      this.#standing.set(`instructions:${folder}`, this.#noteOn(this.#fileIn(folder)));
    }
    this.#standing.set("skills", skillsNote(policy, warn));
  }

  #fileIn(folder: string): string | undefined {
    const { policy } = this.workspace;
    return findNamed(join(policy.workspace, folder), NAMES, inProject(policy));
  }

  #noteOn(file: string | undefined, scope = ""): string | undefined {
    if (!file) return undefined;
    const { policy } = this.workspace;
    const shown = relative(policy.settings.cwd, file);
    const text = withImports(file, shown, this.workspace.places.home, inProject(policy));
    return text && `Instructions in ${shown}${scope}:\n${text}`;
  }

  standing(): Map<string, string> {
    const { workspace, masker } = this;
    this.#repository ??= repositoryNote(workspace);
    const environment = `${
      environmentNote(workspace.policy, workspace.permissions.approval)
    }\n${this.#repository}`;
    const notes = [["environment", environment] as const, ...this.#standing];
    return new Map(notes.flatMap(([topic, text]) => text ? [[topic, masker.mask(text)]] : []));
  }

  /** An installed package's instructions are a stranger's, and are left out. */
  #nestedNote(folder: string): string | undefined {
    try {
      const file = this.#fileIn(folder);
      const isForeign = /(^|\/)(node_modules|site-packages|vendor)\//.test(`${folder}/`) ||
        (file && this.workspace.git.ask(["check-ignore", "--", `./${folder}`]));
      return isForeign
        ? undefined
        : this.#noteOn(file, ". They come first for the files in that folder");
    } catch (error) {
      return `The instructions for ${folder} were not read: ${messageOf(error)}`;
    }
  }

  /** Gives an agent a folder's instructions, at its next step after it touches that folder. */
  following(log: SessionLog): Supervisor & Pick<Caller, "onTouch"> {
    const touched = new Set<string>();
    return {
      onTouch: (path) => foldersAbove(path).forEach((folder) => touched.add(folder)),
      beforeStep: () => {
        for (const folder of touched) {
          const topic = `instructions:${folder}`;
          if (this.#standing.has(topic)) continue;
          if (!this.#nested.has(folder)) this.#nested.set(folder, this.#nestedNote(folder));
          const note = this.#nested.get(folder);
          if (note) log.note(this.masker.mask(note), topic);
        }
        touched.clear();
      },
    };
  }
}

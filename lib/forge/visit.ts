import type { Masker } from "../base/mod.ts";
import type { Git } from "../git/mod.ts";
import type { Backlog, Heard, Queue } from "../tasks/mod.ts";
import { type ForgeLink, requireToken } from "./connect.ts";
import type { Forge, ForgeComment } from "./forge.ts";
import { withMarker } from "./text/markers.ts";
import { Writers } from "./trust.ts";

const LOCK = "forge";

export const NOTHING_HEARD: Heard = {
  comments: [],
  reviews: [],
  lines: [],
  troubles: [],
  unasked: 0,
};

/** One command's, or one pass's, work with the forge. What it has looked up holds until it ends. */
export class Visit {
  readonly forge: Forge;
  readonly git: Git;
  readonly writers: Writers;
  /** The queue that new tasks go to. */
  readonly queue: Queue;
  readonly #tips = new Map<string, Promise<string | undefined>>();
  #defaultBranch: Promise<string> | undefined;

  private constructor(readonly link: ForgeLink, readonly backlog: Backlog) {
    this.forge = link.forge;
    this.git = link.git;
    this.writers = new Writers(link.forge);
    this.queue = backlog.shared ?? backlog.local;
  }

  /** Of all the workers of a queue, one at a time talks to the forge. */
  static make<T>(
    link: ForgeLink,
    backlog: Backlog,
    work: (visit: Visit) => Promise<T>,
  ): Promise<T> {
    requireToken(link);
    const visit = new Visit(link, backlog);
    return visit.queue.exclusively(LOCK, () => work(visit));
  }

  defaultBranch(): Promise<string> {
    return this.#defaultBranch ??= this.forge.defaultBranch();
  }

  /** The tip of a branch that pull requests are for. */
  baseTip(branch: string): Promise<string | undefined> {
    return this.#tips.getOrInsertComputed(branch, () => this.link.origin.fetch(branch));
  }

  /** Says it unless the forge shows that it was said, as it does after a kill. */
  async sayOnce(number: number, marker: string, text: string): Promise<ForgeComment> {
    const said = await this.writers.marked(await this.forge.comments(number), marker);
    return said ??
      await this.forge.addComment(number, withMarker(marker, this.link.masker.mask(text)));
  }
}

/** A task with no secret in what the forge is shown of it. Escaping could hide one from the masker. */
export function masked<Value>(value: Value, masker: Masker): Value {
  return JSON.parse(
    JSON.stringify(value),
    (_, part) => typeof part === "string" ? masker.mask(part) : part,
  );
}

import { type Actor, age, clip, hashOf, type Masker, messageOf } from "../base/mod.ts";
import { type Action, type Level, type MemoryFacts, READS } from "../caging/mod.ts";
import type { PathPolicy } from "../config/mod.ts";
import type { Checkpoints } from "../undo/mod.ts";
import type { Tree } from "../workspace/mod.ts";
import type { Query } from "./dsl.ts";
import type { MemoryEntry } from "./entry.ts";
import { evidenceFile, isStale, quotes } from "./evidence.ts";
import { isLesson, relatedTo } from "./lessons/lesson.ts";
import { Lessons } from "./lessons/lessons.ts";
import type { Draft, Hit, Memory, MemoryView } from "./memory.ts";

type Remember = Action & { kind: "remember" };

const DOCUMENTATION = /\.(md|mdx|rst|txt|adoc)$|(^|\/)(docs?\/|README)/i;
/** Of L6 only lessons are given, and L0 is in the request already. */
const RECALLED: Level[] = ["L1", "L2", "L3", "L4", "L5"];
const [MOST_RECALLED, HEAD, MOST_LISTED] = [5, 10, 50];
const RELEVANT = 0.12;
/** The length of a line of the index. */
const BRIEF = 200;

export interface Recalled {
  note: string;
  entries: MemoryEntry[];
}

interface MemoryParts {
  checkpoints: Checkpoints;
  tree: Tree;
  policy: PathPolicy;
  masker: Masker;
  warn(text: string): void;
}

export const recordKey = (kind: string, about: string): string =>
  `${kind}-${hashOf(about).slice(0, 10)}`;

/** Memory as the agents of one session use it. */
export class AgentMemory {
  readonly #views = new Map<string, MemoryView>();
  /** The version of each entry that an agent of this session last saw. */
  readonly #shown = new Map<string, number>();
  /** The same, of what the main agent has been given. It is not offered those again. */
  readonly #given = new Map<string, number>();
  #warned = false;

  readonly lessons: Lessons;

  constructor(readonly memory: Memory, private readonly parts: MemoryParts) {
    this.lessons = new Lessons(memory, parts);
  }

  #line(entry: MemoryEntry, length: number): string {
    const { level, key, authority, updatedAt, evidence, content, version } = entry;
    this.#shown.set(key, version);
    const source = evidence &&
      (isStale(this.parts.policy, entry)
        ? `STALE: ${evidence.path} no longer says this`
        : evidence.path);
    return `- [${
      [isLesson(entry) ? "unreviewed" : level, key, authority, age(updatedAt), source].filter(
        Boolean,
      ).join(", ")
    }] ${clip(content, length)}`;
  }

  async #give(entries: MemoryEntry[]): Promise<void> {
    for (const { key, version } of entries) this.#given.set(key, version);
    await this.memory.touch(entries);
  }

  /** For what the task can do without. A failure is reported once. */
  async optional<T>(work: () => Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      if (!this.#warned) this.parts.warn(`Going on without memory. ${messageOf(error)}`);
      this.#warned = true;
      return undefined;
    }
  }

  borrow({ name, role }: Actor): Disposable {
    const view = this.memory.borrow(READS[role]);
    this.#views.set(name, view);
    return { [Symbol.dispose]: () => (this.#views.delete(name), view[Symbol.dispose]()) };
  }

  async recall(query: Query, { name, role }: Actor): Promise<string[]> {
    const levels = READS[role].filter((level) =>
      level !== "L6" || query.kind === "level" || query.kind === "key"
    );
    const hits = (await (this.#views.get(name)?.query(query) ?? this.memory.query(query, levels)))
      .slice(
        0,
        MOST_LISTED,
      );
    // A loan is read-only, down to the count of access.
    if (role === "main") await this.#give(hits.map(({ entry }) => entry));
    return hits.map(({ entry }) => this.#line(entry, hits.length === 1 ? 16_000 : 1000));
  }

  #evidence(
    { evidence }: Remember,
  ): Omit<MemoryFacts, "existing"> & { found?: MemoryEntry["evidence"] } {
    if (!evidence) return { evidence: "none", authority: "assumption" };
    const { checkpoints, policy, tree } = this.parts;
    const { path, content } = evidenceFile(policy, evidence.path, policy.settings.cwd);
    if (!content || !quotes(content, evidence.quote)) {
      return { evidence: "missing", authority: "assumption" };
    }
    const change = checkpoints.changedInSession().find((made) => made.path === path);
    // Terra cannot tell who wrote what is in an ignored folder.
    const own = change
      ? !quotes(checkpoints.contentOf(change.before), evidence.quote)
      : tree.ignoredFolderOf(path) && !path.includes("node_modules/");
    if (own) return { evidence: "own", authority: "assumption" };
    return {
      evidence: "found",
      authority: DOCUMENTATION.test(path) ? "documentation" : "code",
      found: { path, quote: evidence.quote, hash: hashOf(content) },
    };
  }

  async facts(action: Remember): Promise<MemoryFacts> {
    const old = await this.memory.get(action.key);
    const existing = old &&
      {
        ...old,
        stale: isStale(this.parts.policy, old),
        changedSinceRead: (this.#shown.get(old.key) ?? old.version) !== old.version,
      };
    return { ...this.#evidence(action), existing };
  }

  async remember(action: Remember, content: string, { role }: Actor): Promise<string> {
    const { key, level } = action;
    const { authority, found: evidence } = this.#evidence(action);
    const expected = (await this.memory.get(key))?.version ?? 0;
    const entry = await this.memory.put({
      key,
      level,
      content: this.parts.masker.mask(content),
      owner: role,
      authority,
      evidence,
    }, expected);
    this.#shown.set(key, entry.version);
    if (role === "main") this.#given.set(key, entry.version);
    return `${level} ${key} (${authority})`;
  }

  /** A record of Terra's own. One about the same thing replaces the last. */
  async record(
    kind: string,
    about: string,
    draft: Pick<Draft, "level" | "content" | "scope">,
  ): Promise<void> {
    const content = this.parts.masker.mask(draft.content).replaceAll("\0", "").slice(0, 16_000)
      .toWellFormed();
    await this.optional(() =>
      this.memory.put({ ...draft, content, key: recordKey(kind, about), owner: "terra" })
    );
  }

  /** Lets entries be shown again, after the history that held them has gone. */
  forgetShown(): void {
    this.#shown.clear();
    this.#given.clear();
  }

  #isUnseen({ key, version }: MemoryEntry): boolean {
    return this.#given.get(key) !== version;
  }

  /** `related` are given in full and count as used. `others` are only named. */
  async #noteOf(related: MemoryEntry[], others: MemoryEntry[] = []): Promise<Recalled | undefined> {
    const full = related.filter((entry) => this.#isUnseen(entry));
    const lines = full.map((entry) => this.#line(entry, 600));
    await this.#give(full);
    const brief = others.filter((entry) => this.#isUnseen(entry));
    lines.push(...brief.map((entry) => this.#line(entry, BRIEF)));
    for (const { key, version, content } of brief) {
      if (content.length <= BRIEF) this.#given.set(key, version);
    }
    const note = `From memory. The code outranks it; recall finds more.\n${lines.join("\n")}`;
    return lines.length > 0 ? { note, entries: [...full, ...brief] } : undefined;
  }

  /**
   * What memory has to say about a user's message. The first of a conversation also gets the head
   * of the index.
   */
  async noteFor(message: string, first: boolean): Promise<Recalled | undefined> {
    const entriesOf = (hits: Hit[]) => hits.map(({ entry }) => entry);
    const found = await this.memory.query(
      { kind: "search", text: message, limit: MOST_RECALLED },
      RECALLED,
    );
    const relevant = entriesOf(
      found.filter((hit) => hit.relevance >= RELEVANT && (hit.signals.keyword || 1) >= 0.3),
    );
    const top = (levels: Level[], limit: number) =>
      this.memory.query({ kind: "top", limit }, levels);
    // The user's own knowledge comes before what agents noted.
    const head = first
      ? entriesOf([...await top(["L1"], HEAD), ...await top(["L2", "L3", "L4"], HEAD / 2)])
      : [];
    // Terra's own records are each about one task, and only in the way of another.
    const isRelated = relatedTo(message);
    const related = relevant.filter((entry) => entry.owner !== "terra" || isRelated(entry));
    const general = head.filter(({ owner }) => owner !== "terra");
    return this.#noteOf([...related, ...await this.lessons.forMessage(message)], general);
  }

  /** What was learnt the last time that this command failed, or this path was missing. */
  async noteAbout(subject: string): Promise<Recalled | undefined> {
    return this.#noteOf(await this.lessons.about(subject));
  }
}

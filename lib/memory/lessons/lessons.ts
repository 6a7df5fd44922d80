import { basename } from "node:path";
import { clip, hashOf, type Masker } from "../../base/mod.ts";
import type { PathPolicy } from "../../config/mod.ts";
import type { Checkpoints } from "../../undo/mod.ts";
import type { MemoryEntry } from "../entry.ts";
import { evidenceFile, isStale } from "../evidence.ts";
import { hasExpired, type Memory } from "../memory.ts";
import {
  isLesson,
  type Lesson,
  lessonKey,
  mayHoldCredential,
  relatedTo,
  withTask,
} from "./lesson.ts";
import { moved, type Observer } from "./observer.ts";

const MOST_A_TURN = 3;
const MOST_KEPT = 200;
const MOST_GIVEN = 3;
const SEARCHED = 20;

interface LessonParts {
  policy: PathPolicy;
  checkpoints: Checkpoints;
  masker: Masker;
}

/**
 * What is kept with no review: in L6, with the lowest authority, and only for as long as it is used
 * and true.
 */
export class Lessons {
  constructor(private readonly memory: Memory, private readonly parts: LessonParts) {}

  #holds(entry: MemoryEntry | undefined): entry is MemoryEntry {
    return entry !== undefined && isLesson(entry) && !isStale(this.parts.policy, entry) &&
      !hasExpired(entry);
  }

  async forMessage(text: string): Promise<MemoryEntry[]> {
    const hits = await this.memory.query({ kind: "search", text, limit: SEARCHED }, ["L6"]);
    return hits.map(({ entry }) => entry).filter(relatedTo(text)).filter((entry) =>
      this.#holds(entry)
    ).slice(
      0,
      MOST_GIVEN,
    );
  }

  /** For a command that has just failed, or a path that was not there. */
  async about(subject: string): Promise<MemoryEntry[]> {
    const entry = await this.memory.get(lessonKey(subject));
    return this.#holds(entry) ? [entry] : [];
  }

  /** Files that this turn removed, and whose content or name it gave to a new one. */
  #moves(): Lesson[] {
    const changes = this.parts.checkpoints.changedInTurn();
    const made = new Map(
      changes.filter(({ before }) => !before).map(({ path, after }) => [after, path]),
    );
    const named = new Map([...made.values()].map((path) => [basename(path), path]));
    return changes.filter(({ after }) => !after).flatMap(({ path, before }) => {
      const to = made.get(before) ?? named.get(basename(path));
      return to ? moved(path, to) : [];
    });
  }

  /** Returns those that are new. */
  async keep(observer: Observer, task: string): Promise<Lesson[]> {
    const { policy, masker } = this.parts;
    for (const command of observer.worked) {
      await this.#forget(await this.memory.get(lessonKey(command)));
    }
    const find = (given: string) => {
      const { path, content } = evidenceFile(policy, given, policy.settings.cwd);
      return content && { path, text: content.toString() };
    };
    const found = [...observer.lessons(find), ...this.#moves()];
    const safe = found.filter(({ text, evidence }) =>
      !mayHoldCredential(`${text} ${evidence?.quote ?? ""}`, masker)
    );
    const fresh: Lesson[] = [];
    for (const lesson of safe.slice(0, MOST_A_TURN)) {
      if (
        await this.#put(
          lesson,
          mayHoldCredential(task.slice(0, 2000), masker) ? "" : clip(task, 160),
        )
      ) {
        fresh.push(lesson);
      }
    }
    if (fresh.length > 0) await this.#trim();
    return fresh;
  }

  async #put({ subject, text, evidence }: Lesson, task: string): Promise<boolean> {
    const key = lessonKey(subject);
    const old = await this.memory.get(key);
    // Once accepted, the key is the user's.
    if (old && !isLesson(old)) return false;
    if (old && this.#holds(old) && old.content.startsWith(text)) return false;
    await this.memory.put({
      key,
      content: withTask(text, task).replaceAll("\0", "").toWellFormed(),
      level: "L6",
      scope: "session",
      owner: "terra",
      authority: "assumption",
      evidence: evidence &&
        { ...evidence, quote: evidence.quote.slice(0, 200), hash: hashOf(evidence.quote) },
    });
    return true;
  }

  async #forget(entry: MemoryEntry | undefined): Promise<void> {
    if (entry && isLesson(entry)) await this.memory.forget(entry);
  }

  async #trim(): Promise<void> {
    const kept = (await this.memory.query({ kind: "level", level: "L6" })).map(({ entry }) => entry)
      .filter(isLesson);
    for (const [at, entry] of kept.entries()) {
      if (at >= MOST_KEPT || hasExpired(entry)) await this.#forget(entry);
    }
  }
}

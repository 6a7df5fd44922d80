import { hashOf, type Masker } from "../../base/mod.ts";
import type { MemoryEntry } from "../entry.ts";
import { queryWords, stem } from "../search/terms.ts";

/** Something that a turn found the hard way. */
export interface Lesson {
  /** What it is about: the command that failed, the path that has gone, or the user's words. */
  subject: string;
  text: string;
  /** It holds only while this file is there, and has these words. */
  evidence?: { path: string; quote: string };
}

const PREFIX = "lesson-";
const TASK = "\nTask: ";

export const lessonKey = (subject: string): string => PREFIX + hashOf(subject).slice(0, 10);

export const isLesson = ({ key, level, owner }: MemoryEntry): boolean =>
  key.startsWith(PREFIX) && level === "L6" && owner === "terra";

/** The task is there so that a related one finds it. */
export const withTask = (text: string, task: string): string => task ? text + TASK + task : text;

export const withoutTask = (entry: MemoryEntry): string =>
  isLesson(entry) ? entry.content.split(TASK)[0] ?? "" : entry.content;

const CREDENTIAL = new RegExp(
  [
    String
      .raw`(passw(or)?d|passphrase|secret|token|[_\s-]key|pwd|_pass|密码|密钥)\w*["']?\s*([=:：是]|\bis\b)\s*\S`,
    String.raw`--?[\w-]*(passw(or)?d|secret|token|key|auth|user)\s+\S|\s-u\s*\S+:\S|\s-p\S{4}`,
    String.raw`://[^\s/]*@|\b(bearer|basic)\s+\S{12}`,
    String.raw`\b(?=[a-z+]*\d)(?=[\d+]*[a-z])[a-z\d+]{20}`,
    String.raw`\b(passw(or)?d|secret|token)\s+\S*\d`,
  ].join("|"),
  "i",
);

/**
 * Broader than the masker, which must leave code readable. A lesson that is dropped costs little.
 */
export const mayHoldCredential = (text: string, masker: Masker): boolean =>
  CREDENTIAL.test(text) || masker.mask(text) !== text || text.includes("[masked");

/** Words that most tasks and lessons have, and that therefore tie none to another. */
const COMMON = new Set(
  ("add fix make change update write create remove use run get set need want work fail pass new old file code task " +
    "goal verified changing met project user said instead no not never always don moved taken back src lib js ts py bug error now only")
    .split(" ").map(stem),
);

const telling = (text: string) =>
  new Set(queryWords(text).map(stem).filter((term) => term.length > 1 && !COMMON.has(term)));

/**
 * Salience is relative to what else is stored, so in a small store it would give any task every
 * lesson.
 */
export function relatedTo(message: string): (entry: MemoryEntry) => boolean {
  const asked = telling(message.slice(0, 20_000));
  const needed = asked.size <= 3 ? 1 : 2 + Math.floor(asked.size / 40);
  return ({ content }) => telling(content).intersection(asked).size >= needed;
}

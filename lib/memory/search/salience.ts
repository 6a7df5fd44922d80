import type { MemoryEntry } from "../entry.ts";
import { type Matches, searchedText } from "../stores/backend.ts";
import { addScaled, type EmbeddingBackend, similarity } from "./embedding.ts";
import { stem, words } from "./terms.ts";

const WEIGHTS = { keyword: 0.3, semantic: 0.4, recency: 0.2, frequency: 0.1 };
const HALF_LIFE_MS = 365 * 86_400_000;
const RECENCY_FLOOR = 0.75;
/** BM25's saturation and length penalty. Both are low: a longer note is seldom a worse one. */
const [K1, B] = [0.9, 0.25];
const PAIR_BONUS = 0.3;
/** An entry with several of the query's words beats one that has a single rare word. */
const COVERAGE_POWER = 0.3;
/** An entry that shares no word with the query must be at least this close in meaning. */
const UNRELATED_BELOW = 0.3;

/**
 * Each is from 0 to 1. `null` is a signal that does not apply, and the other weights are rescaled.
 */
export type Signals = Record<keyof typeof WEIGHTS, number | null>;

export interface Scored {
  entry: MemoryEntry;
  salience: number;
  signals: Signals;
  /**
   * How much of the query it answers, whatever else was found. Automatic recall needs this to stay
   * silent.
   */
  relevance: number;
}

export function score(
  entry: MemoryEntry,
  now: number,
  keyword: number | null = null,
  semantic: number | null = null,
  relevance = 1,
): Scored {
  // Recency has a floor, so that it settles close calls and cannot bury a better match.
  const recency = RECENCY_FLOOR +
    (1 - RECENCY_FLOOR) * 0.5 ** (Math.max(0, now - entry.accessedAt) / HALF_LIFE_MS);
  const frequency = entry.accessCount / (entry.accessCount + 10);
  const weight = WEIGHTS.recency + WEIGHTS.frequency + (keyword === null ? 0 : WEIGHTS.keyword) +
    (semantic === null ? 0 : WEIGHTS.semantic);
  const sum = WEIGHTS.keyword * (keyword ?? 0) + WEIGHTS.semantic * (semantic ?? 0) +
    WEIGHTS.recency * recency +
    WEIGHTS.frequency * frequency;
  return {
    entry,
    salience: sum / weight,
    signals: { keyword, semantic, recency, frequency },
    relevance,
  };
}

export const bestFirst = (a: Scored, b: Scored): number =>
  b.salience - a.salience || (a.entry.key < b.entry.key ? -1 : 1);

interface QueryTerm {
  term: string;
  idf: number;
  meaning: ReturnType<EmbeddingBackend["embed"]>;
}

/**
 * BM25, with a bonus for query words that stand together, as the parts of a name or an error
 * message do.
 */
function keywordScore(
  query: Map<string, QueryTerm>,
  terms: string[],
  averageLength: number,
): { bm25: number; covered: number } {
  const counts = new Map<QueryTerm, number>();
  const pairs = new Set<string>();
  let bm25 = 0;
  let previous: { match: QueryTerm; at: number } | undefined;
  terms.forEach((term, at) => {
    const match = query.get(term);
    if (!match) return;
    counts.set(match, (counts.get(match) ?? 0) + 1);
    if (
      previous && previous.match !== match && at - previous.at <= 2 &&
      pairs.size < pairs.add(previous.match.term + term).size
    ) {
      bm25 += PAIR_BONUS * Math.min(match.idf, previous.match.idf);
    }
    previous = { match, at };
  });
  let covered = 0;
  for (const [{ idf }, count] of counts) {
    bm25 += idf * count * (K1 + 1) / (count + K1 * (1 - B + B * terms.length / averageLength));
    covered += idf;
  }
  return { bm25: bm25 * counts.size ** COVERAGE_POWER, covered };
}

/**
 * Matches each query word to the entry's nearest word, and the query as a whole to the entry as a
 * whole.
 */
function semanticScorer(
  query: QueryTerm[],
  model: EmbeddingBackend,
): (entryWords: string[]) => number {
  const totalIdf = query.reduce((sum, { idf }) => sum + idf, 0);
  const closeness = new Map<string, Float32Array>();
  const closenessOf = (word: string) => {
    const { vector } = model.embed(word) ?? {};
    const root = stem(word);
    const row = new Float32Array(query.length);
    query.forEach(({ term, meaning }, at) =>
      row[at] = term === root ? 1 : vector && meaning ? similarity(vector, meaning.vector) : 0
    );
    closeness.set(word, row);
    return row;
  };
  const sumOf = (list: (QueryTerm["meaning"])[]) => {
    const total = new Float32Array(model.dimensions);
    for (const meaning of list) if (meaning) addScaled(total, meaning.vector, meaning.length);
    return total;
  };
  const whole = sumOf(query.map(({ meaning }) => meaning));
  return (entryWords) => {
    const nearest = new Float32Array(query.length);
    for (const word of entryWords) {
      const row = closeness.get(word) ?? closenessOf(word);
      for (let at = 0; at < row.length; at++) {
        nearest[at] = Math.max(nearest[at] as number, row[at] as number);
      }
    }
    const near = query.reduce((sum, { idf }, at) => sum + idf * (nearest[at] as number), 0) /
      totalIdf;
    const own = sumOf(entryWords.map((word) => model.embed(word)));
    const cosine = similarity(whole, own) /
      (Math.sqrt(similarity(own, own) * similarity(whole, whole)) || 1);
    return (near + Math.max(0, cosine)) / 2;
  };
}

/** Ranks candidates for a query. Keyword and semantic scores are relative to the best one. */
export function rank(
  queryWords: string[],
  { entries, total, frequencies }: Matches,
  model: EmbeddingBackend | undefined,
  now: number,
): Scored[] {
  const query = new Map(queryWords.map((word) => {
    const found = frequencies.get(stem(word)) ?? 0;
    return [stem(word), {
      term: stem(word),
      idf: Math.log(1 + (total - found + 0.5) / (Math.max(found, 1) + 0.5)),
      meaning: model?.embed(word),
    }];
  }));
  const asked = [...query.values()];
  const totalIdf = asked.reduce((sum, { idf }) => sum + idf, 0);
  const semanticOf = model && asked.some(({ meaning }) => meaning)
    ? semanticScorer(asked, model)
    : undefined;
  const texts = entries.map((entry) => ({ entry, words: words(searchedText(entry)) }));
  const averageLength = texts.reduce((sum, text) => sum + text.words.length, 0) / texts.length || 1;
  const raw = texts.map((text) => ({
    ...text,
    ...keywordScore(query, text.words.map(stem), averageLength),
    meaning: semanticOf?.(text.words),
  }));
  const bestKeyword = Math.max(...raw.map(({ bm25 }) => bm25)) || 1;
  const bestMeaning = Math.max(...raw.map(({ meaning }) => meaning ?? 0)) || 1;
  return raw.filter(({ bm25, meaning = 0 }) => bm25 > 0 || meaning >= UNRELATED_BELOW)
    .map(({ entry, bm25, covered, meaning }) =>
      score(
        entry,
        now,
        bm25 / bestKeyword,
        meaning === undefined ? null : meaning / bestMeaning,
        Math.max(covered / totalIdf, (meaning ?? 0) - 0.15),
      )
    ).sort(bestFirst);
}

import { queryWords, stem, terms } from "../../memory/mod.ts";
import { type Source, testsOf } from "./sources.ts";

/**
 * BM25's usual constants, but a long file is held against less: it is also more often the one to
 * change.
 */
const [SATURATION, LENGTH_PENALTY] = [1.2, 0.4];
const WEIGHTS = {
  path: 1,
  symbols: 0.5,
  definition: 0.3,
  tests: 0.3,
  users: 0.1,
  popularity: 0.03,
};
/** What is asked about is seldom in these. */
const PERIPHERAL =
  /(^|\/)(examples?|samples?|bench(es|marks?)?|docs?|fuzz\w*|vendor|third_party|dist)\/|\.config\.\w+$/;
const PERIPHERAL_SHARE = 0.4;
const MOST_TERMS = 200;

/** Each source's BM25 score, on the text that `field` gives of it. */
function relevance(
  sources: readonly Source[],
  wanted: ReadonlySet<string>,
  field: (source: Source) => string,
): number[] {
  const documents = sources.map((source) => {
    const all = terms(field(source));
    return {
      length: all.length,
      hits: Map.groupBy(all.filter((term) => wanted.has(term)), (term) => term),
    };
  });
  const meanLength = documents.reduce((sum, { length }) => sum + length, 0) / documents.length || 1;
  const rarities = new Map([...wanted].map((term) => {
    const having = documents.filter(({ hits }) => hits.has(term)).length;
    return [term, Math.log(1 + (documents.length - having + 0.5) / (having + 0.5))];
  }));
  return documents.map(({ length, hits }) => {
    const damping = SATURATION * (1 - LENGTH_PENALTY + LENGTH_PENALTY * length / meanLength);
    const scores = [...hits].map(([term, { length: times }]) =>
      (rarities.get(term) ?? 0) * times / (times + damping)
    );
    return scores.reduce((sum, score) => sum + score, 0);
  });
}

const highest = (scores: readonly number[]) =>
  scores.reduce((most, score) => Math.max(most, score), 0);

/** What each file's own path, names and text say, from 0 to 1. */
function ownScores(sources: readonly Source[], query: string): Map<Source, number> {
  const wanted = new Set(queryWords(query).slice(0, MOST_TERMS).map(stem));
  const inText = relevance(sources, wanted, ({ text }) => text);
  const inPath = relevance(sources, wanted, ({ path }) => path.replace(/\.\w+$/, ""));
  const inSymbols = relevance(sources, wanted, ({ symbols }) => [...symbols.keys()].join(" "));
  const scores = sources.map((_, at) =>
    (inText[at] ?? 0) + WEIGHTS.path * (inPath[at] ?? 0) + WEIGHTS.symbols * (inSymbols[at] ?? 0)
  );
  const best = highest(scores) || 1;
  return new Map(sources.map((source, at) => [source, (scores[at] ?? 0) / best]));
}

/**
 * The files that a query is about, best first. Tests and importers that match speak for the file
 * that they use.
 */
export function ranked(sources: readonly Source[], query: string): Source[] {
  const own = ownScores(sources, query);
  const bestOf = (some: readonly Source[]) => highest(some.map((source) => own.get(source) ?? 0));
  const names = query.match(/\w*([a-z][A-Z]|_)\w*|\w+(?=\(|`)/g) ?? [];
  const tests = sources.filter((source) => source.isTest && own.get(source));
  const scored = sources.filter(({ isTest }) => !isTest).map((source) => {
    const evidence = bestOf([source]) +
      (names.some((name) => source.symbols.has(name)) ? WEIGHTS.definition : 0) +
      WEIGHTS.tests * bestOf(testsOf(source, tests));
    const graph = WEIGHTS.users * bestOf(source.users) +
      WEIGHTS.popularity * Math.log1p(source.users.length);
    const share = PERIPHERAL.test(source.path) ? PERIPHERAL_SHARE : 1;
    return { source, score: evidence && (evidence + graph) * share };
  });
  const work = scored.filter(({ score }) => score > 0).sort((a, b) => b.score - a.score).map((
    { source },
  ) => source);
  return [...work, ...tests.sort((a, b) => bestOf([b]) - bestOf([a]))];
}

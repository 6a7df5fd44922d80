// Memory at 10,000 and 100,000 entries, each made of two halves of real sentences.
import { Database } from "bun:sqlite";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { queryWords } from "../../lib/memory/mod.ts";
import { asLines, dataset, datasets, median, scratch, TERRA, timed } from "./support.ts";

const corpora = dataset<{ memories: { content: string }[]; questions: { query: string }[] }>(
  "recall-en.jsonl",
);
const sentences = corpora.flatMap(({ memories }) =>
  memories.map(({ content }) => content.split(" "))
);
const queries = [
  ...new Set(corpora.flatMap(({ questions }) => questions.map(({ query }) => query))),
];
const half = (index: number, second: boolean) => {
  const words = sentences[index % sentences.length] ?? [];
  return (second ? words.slice(words.length >> 1) : words.slice(0, words.length >> 1)).join(" ");
};

for (const size of [10_000, 100_000]) {
  using place = scratch();
  const records = Array.from(
    { length: size },
    (_, at) => ({
      key: `k${at}`,
      content: `${half(at, false)} ${half(at * 7 + Math.floor(at / sentences.length), true)}`,
    }),
  );
  writeFileSync(join(place.base, "all.jsonl"), asLines(records));
  await place.run([TERRA, "model", "pull", "--from", join(datasets(), "potion-base-4m-int8")]);
  const imported = await place.measured([TERRA, "memory", "import", join(place.base, "all.jsonl")]);
  const typical = async (...args: string[]) =>
    median(await Array.fromAsync(Array(7), async () => (await place.run([TERRA, ...args])).ms));
  const lookup = await typical("memory", "get", "k5000");
  const start = await typical("chat", "--provider", "dry-run");
  const search = ((await place.run([TERRA, "memory", "query", "-"], queries.join("\n"))).ms -
    await typical("memory", "query", "art")) / queries.length;

  using db = new Database(join(place.base, "bare.db"));
  db.run("CREATE VIRTUAL TABLE bare USING fts5 (content, tokenize = 'porter unicode61')");
  db.transaction(() =>
    records.forEach(({ content }) => db.query("INSERT INTO bare VALUES (?)").run(content))
  )();
  const statement = db.query(
    "SELECT rowid, content FROM bare WHERE bare MATCH ? ORDER BY rank LIMIT 10",
  );
  // The bare query gets the same words as Terra's: without the stop words, which would slow it.
  const bare = await timed(() =>
    queries.forEach((query) =>
      statement.all(
        queryWords(query).map((word) => `"${word}"`).join(" OR "),
      )
    )
  ) / queries.length;
  console.log(
    `Memory, ${size} entries: search ${search.toFixed(2)} ms, ${
      (search / bare).toFixed(1)
    } times bare FTS5 (${bare.toFixed(2)} ms); ` +
      `key lookup ${lookup.toFixed(0)} ms; start ${start.toFixed(0)} ms; import ${
        (imported.ms / 1000).toFixed(1)
      } s, ${Math.round(imported.peakKiB * 1.024 / 1000)} MB`,
  );
}

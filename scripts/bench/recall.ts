// Recall in the top 10 through the binary's own search, with entries at their real ages, beside plain FTS5.
import { Database } from "bun:sqlite";
import { join } from "node:path";
import { asLines, dataset, datasets, linesOf, mean, scratch, TERRA } from "./support.ts";

interface Corpus {
  memories: { key: string; content: string; age_days?: number }[];
  questions: { query: string; relevant: string[] }[];
}

const postgres = process.env.TERRA_TEST_POSTGRES;

async function terra({ memories, questions }: Corpus, withModel: boolean, server?: string): Promise<string[][]> {
  using place = scratch();
  if (server) {
    await using admin = new Bun.SQL(place.env.TERRA_MEMORY_URL = `${server}/postgres`);
    await admin.unsafe("DROP TABLE IF EXISTS terra_memory, terra_meta");
  }
  if (withModel) await place.run([TERRA, "model", "pull", "--from", join(datasets(), "potion-base-4m-int8")]);
  const records = memories.map(({ key, content, age_days = 0 }) => ({
    key,
    content,
    created_at: Date.now() - age_days * 86_400_000,
  }));
  await place.run([TERRA, "memory", "import", "-"], asLines(records));
  const { stdout } = await place.run(
    [TERRA, "memory", "query", "-"],
    questions.map(({ query }) => `@search(${JSON.stringify(query)}, 10)`).join("\n"),
  );
  return linesOf<{ key: string }[]>(stdout).map((hits) => hits.map(({ key }) => key));
}

function plainFts({ memories, questions }: Corpus): string[][] {
  using db = new Database(":memory:");
  db.run("CREATE VIRTUAL TABLE plain USING fts5 (key UNINDEXED, content, tokenize = 'porter unicode61')");
  for (const { key, content } of memories) db.query("INSERT INTO plain VALUES (?, ?)").run(key, content);
  const search = db.query<{ key: string }, [string]>(
    "SELECT key FROM plain WHERE plain MATCH ? ORDER BY rank LIMIT 10",
  );
  return questions.map(({ query }) =>
    search.all(query.match(/[\p{L}\p{N}]+/gu)?.map((word) => `"${word}"`).join(" OR ") ?? '""').map(({ key }) => key)
  );
}

const METHODS = {
  "with the model": (corpus: Corpus) => terra(corpus, true),
  "without": (corpus: Corpus) => terra(corpus, false),
  "plain FTS5": plainFts,
  ...(postgres && { "on PostgreSQL": (corpus: Corpus) => terra(corpus, true, postgres) }),
};

for (const file of ["recall-en.jsonl", "recall-zh.jsonl"]) {
  const figures: string[] = [];
  for (const [name, method] of Object.entries(METHODS)) {
    const scores: number[] = [];
    for (const corpus of dataset<Corpus>(file)) {
      const found = await method(corpus);
      scores.push(
        ...corpus.questions.map(({ relevant }, at) => mean(relevant.map((key) => Number(found[at]?.includes(key))))),
      );
    }
    figures.push(`${name} ${mean(scores).toFixed(3)}`);
  }
  console.log(`Recall, ${file}: ${figures.join(", ")}`);
}

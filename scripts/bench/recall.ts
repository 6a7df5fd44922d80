// Recall in the top 10 through the binary's own search, with entries at their real ages, beside
// plain FTS5. Each argument is a clone whose changelog lists its closed issues. Their titles ask
// for the commits that name them.
import { Database } from "bun:sqlite";
import { join } from "node:path";
import { asLines, dataset, datasets, linesOf, mean, scratch, TERRA } from "./support.ts";

interface Corpus {
  memories: { key: string; content: string; age_days?: number }[];
  questions: { query: string; relevant: string[] }[];
}

const postgres = process.env.TERRA_TEST_POSTGRES;

async function terra(
  { memories, questions }: Corpus,
  withModel: boolean,
  server?: string,
): Promise<string[][]> {
  using place = scratch();
  if (server) {
    await using admin = new Bun.SQL(place.env.TERRA_MEMORY_URL = `${server}/postgres`);
    await admin.unsafe("DROP TABLE IF EXISTS terra_memory, terra_meta");
  }
  if (withModel) {
    await place.run([TERRA, "model", "pull", "--from", join(datasets(), "potion-base-4m-int8")]);
  }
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
  db.run(
    "CREATE VIRTUAL TABLE plain USING fts5 (key UNINDEXED, content, tokenize = 'porter unicode61')",
  );
  for (const { key, content } of memories) {
    db.query("INSERT INTO plain VALUES (?, ?)").run(key, content);
  }
  const search = db.query<{ key: string }, [string]>(
    "SELECT key FROM plain WHERE plain MATCH ? ORDER BY rank LIMIT 10",
  );
  return questions.map(({ query }) =>
    search.all(query.match(/[\p{L}\p{N}]+/gu)?.map((word) => `"${word}"`).join(" OR ") ?? '""').map(
      ({ key }) => key,
    )
  );
}

function issuesAndCommits(clone: string): Corpus {
  const git = (...args: string[]) => Bun.spawnSync(["git", "-C", clone, ...args]).stdout.toString();
  const name = git("ls-tree", "--name-only", "HEAD").split("\n").find((file) =>
    /^changelog\.md$/i.test(file)
  );
  const commits = git("log", "--no-merges", "-z", "--format=%H %ct %B").split("\0").filter(Boolean)
    .map((entry) => {
      const [, key = "", time = "", message = ""] = /^(\S+) (\d+) (.*)/s.exec(entry) ?? [];
      const content = message.replace(/#\d+|https?:\S+/g, "").trim().slice(0, 4000) || "-";
      return {
        key,
        content,
        age_days: (Date.now() / 1000 - Number(time)) / 86_400,
        named: message.match(/#\d+/g),
      };
    });
  const issues = git("show", `HEAD:${name}`).matchAll(
    /^- (.+) \[\\(#\d+)\]\(\S+\/issues\/\d+\)$/gm,
  );
  const questions = [...issues].map(([, title = "", number = ""]) => ({
    query: title.replaceAll("\\", ""),
    relevant: commits.filter(({ named }) => named?.includes(number)).map(({ key }) => key),
  }));
  return { memories: commits, questions: questions.filter(({ relevant }) => relevant.length > 0) };
}

const METHODS = {
  "with the model": (corpus: Corpus) => terra(corpus, true),
  "without": (corpus: Corpus) => terra(corpus, false),
  "plain FTS5": plainFts,
  ...(postgres && { "on PostgreSQL": (corpus: Corpus) => terra(corpus, true, postgres) }),
};

const clones = process.argv.slice(2);
for (const file of clones.length > 0 ? clones : ["recall-en.jsonl", "recall-zh.jsonl"]) {
  const corpora = clones.length > 0 ? [issuesAndCommits(file)] : dataset<Corpus>(file);
  const figures: string[] = [];
  for (const [name, method] of Object.entries(METHODS)) {
    const scores: number[] = [];
    for (const corpus of corpora) {
      const found = await method(corpus);
      scores.push(
        ...corpus.questions.map(({ relevant }, at) =>
          mean(relevant.map((key) => Number(found[at]?.includes(key))))
        ),
      );
    }
    figures.push(`${name} ${mean(scores).toFixed(3)}`);
  }
  console.log(
    `Recall, ${file} (${corpora.flatMap(({ questions }) => questions).length} questions): ${
      figures.join(", ")
    }`,
  );
}

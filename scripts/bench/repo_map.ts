// How often `repo_map`, given a commit's message on its parent, has a changed source file in its
// first five; and BM25. Usage: bun scripts/bench/repo_map.ts CLONE [COMMITS] [SKIP]. It checks
// commits out in CLONE.
import { Database } from "bun:sqlite";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Clone, lines, TEST_PATH } from "./clone.ts";
import { TERRA } from "./support.ts";

const SOURCE_PATH = /\.([cm]?[jt]sx?|py|go|rs|java|kt|c|cc|cpp|h|hpp)$/;

const [folder, wanted = "25", skip = "0"] = process.argv.slice(2);
if (!folder) throw new Error("Usage: bun scripts/bench/repo_map.ts CLONE [COMMITS] [SKIP]");
using clone = new Clone(folder);
const home = mkdtempSync(join(tmpdir(), "terra-bench-"));

function byRepoMap(query: string): string[] {
  const script = join(home, "script.jsonl");
  const replies = [{ tool_calls: [{ name: "repo_map", arguments: { query } }] }, { text: "Done." }];
  writeFileSync(script, replies.map((reply) => JSON.stringify(reply)).join("\n"));
  const argv = [
    TERRA,
    "run",
    "--events",
    "--approval",
    "read-only",
    "--task",
    "Look.",
    "--script",
    script,
  ];
  const { stdout } = Bun.spawnSync(argv, {
    cwd: clone.cwd,
    env: { ...process.env, TERRA_HOME: home },
  });
  const { text } = lines(stdout.toString()).map((line) => JSON.parse(line)).find(({ type }) =>
    type === "tool_result"
  );
  return lines(text).flatMap((line) => /^(\S+?):/.exec(line)?.[1] ?? []);
}

/**
 * SQLite's own BM25 over path and text. Tests are left out for it too, or it would be too easy to
 * beat.
 */
function byBm25(query: string, paths: string[]): string[] {
  using db = new Database(":memory:");
  db.run("CREATE VIRTUAL TABLE files USING fts5(path, text)");
  for (const path of paths) {
    db.run("INSERT INTO files VALUES (?, ?)", [path, readFileSync(join(clone.cwd, path), "utf8")]);
  }
  const anyWord = [...new Set(query.match(/\w+/g))].map((word) => `"${word}"`).join(" OR ");
  const found = db.query<{ path: string }, [string]>(
    "SELECT path FROM files WHERE files MATCH ? ORDER BY rank",
  );
  return found.all(anyWord).map(({ path }) => path);
}

const tally = { commits: 0, repo_map: 0, bm25: 0, repo_map_first: 0, bm25_first: 0 };
for (
  const commit of clone.commitsThatTouchTests(Number(wanted) + Number(skip)).slice(Number(skip))
) {
  clone.checkOut(`${commit}^`);
  const sources = lines(clone.git("ls-files")).filter((path) =>
    SOURCE_PATH.test(path) && !TEST_PATH.test(path)
  );
  const changed = clone.changedBy(commit).filter((path) => sources.includes(path));
  if (changed.length === 0) continue;
  const message = clone.git("log", "-1", "--format=%B", commit).slice(0, 20_000);
  tally.commits++;
  for (
    const [name, paths] of [["repo_map", byRepoMap(message)], [
      "bm25",
      byBm25(message, sources),
    ]] as const
  ) {
    const place = paths.findIndex((path) => changed.includes(path));
    if (place >= 0 && place < 5) tally[name]++;
    if (place === 0) tally[`${name}_first`]++;
  }
}
rmSync(home, { recursive: true });
console.log(JSON.stringify(tally));

// Judges commits of a local clone with `terra verify` and no flags, and holds each verdict against
// plain runs of the project's tests. Usage: bun scripts/bench/verify.ts CLONE CHECK [COMMIT…].
// It checks commits out in CLONE, and runs CHECK unconfined. Terra is not told of CHECK.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Clone, lines } from "./clone.ts";
import { TERRA } from "./support.ts";

const DECLARES_TEST =
  /^\s*((it|test)(\.\w+)?[( ]["'`]|\w+\.test\(|(async )?def test|(public )?function test|func (Test|Example)|#\[test\]|@Test|RUN_TEST\()/;
const CHECK_LIMIT_MS = 600_000;
const RECENT_COMMITS = 25;

type Truth = "keeps" | "drops" | "breaks" | "red";

const [folder, check = "", ...given] = process.argv.slice(2);
if (!folder || !check) throw new Error("Usage: bun scripts/bench/verify.ts CLONE CHECK [COMMIT…]");
using clone = new Clone(folder);
const { cwd } = clone;

/** Whether the check passes on one commit's work, with another's version of the `tests` files. */
function passesWith(work: string, source = work, tests: string[] = []): boolean {
  clone.checkOut(work);
  if (tests.length > 0) {
    clone.git("restore", "--source", source, "--staged", "--worktree", "--", ...tests);
  }
  const options = { cwd, stdout: "ignore", stderr: "ignore", timeout: CHECK_LIMIT_MS } as const;
  return Bun.spawnSync(["bash", "-c", check], options).success;
}

function dropsTests(commit: string): boolean {
  const diff = lines(clone.git("diff", "--no-renames", `${commit}^`, commit));
  const declared = (sign: string) =>
    diff.filter((line) => line[0] === sign && DECLARES_TEST.test(line.slice(1)));
  return declared("-").length > declared("+").length;
}

function timed<Result>(work: () => Result): [Result, seconds: number] {
  const began = performance.now();
  return [work(), Math.round(performance.now() - began) / 1000];
}

/** Of a commit whose own tests pass. */
function truthOf(commit: string): Truth {
  const tests = clone.testsChangedBy(commit);
  if (tests.length > 0 && !passesWith(commit, `${commit}^`, tests)) return "breaks";
  return dropsTests(commit) ? "drops" : "keeps";
}

/** The commit as uncommitted work on its parent. */
function judge(commit: string, home: string) {
  clone.checkOut(commit);
  clone.git("reset", "-q", "--soft", "HEAD^");
  const env = {
    ...process.env,
    TERRA_HOME: home,
    TERRA_PROVIDER_BASE_URL: "http://127.0.0.1:9/v1",
  };
  const { exitCode, stdout, stderr } = Bun.spawnSync([TERRA, "verify"], { cwd, env });
  const progress = lines(stderr.toString());
  const said = lines(stdout.toString())[0] ?? progress.at(-1) ?? "";
  return { exitCode, said, gate: progress.find((line) => line.startsWith("Gate: ")) };
}

/** Whether its tests fail on the old work. A test inside a source file is not seen here. */
const isWitnessed = (commit: string) =>
  !passesWith(`${commit}^`, commit, clone.testsChangedBy(commit));

const commits = given.length > 0 ? given : clone.commitsThatTouchTests(RECENT_COMMITS);
const home = mkdtempSync(join(tmpdir(), "terra-bench-"));
const tally = new Map<Truth, { commits: number; refused: number }>();
try {
  for (const commit of commits) {
    const [passes, plain] = timed(() => passesWith(commit));
    const truth = passes ? truthOf(commit) : "red";
    const [judged, terra] = timed(() => judge(commit, home));
    const witnessed = judged.said.startsWith("proved") ? isWitnessed(commit) : undefined;
    const row = { commit: commit.slice(0, 10), truth, witnessed, ...judged };
    console.log(JSON.stringify({ ...row, seconds: { plain, terra } }));
    const { commits = 0, refused = 0 } = tally.get(truth) ?? {};
    tally.set(truth, { commits: commits + 1, refused: refused + (judged.exitCode ? 1 : 0) });
  }
} finally {
  rmSync(home, { recursive: true });
}
console.log(JSON.stringify(Object.fromEntries(tally)));

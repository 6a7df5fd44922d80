// Judges the recent commits of a local clone with `terra verify`, and holds each verdict against
// plain runs of the check. Usage: bun scripts/bench/verify.ts CLONE CHECK [COMMITS]. It checks
// commits out in CLONE, and runs CHECK unconfined.
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Clone, lines } from "./clone.ts";
import { TERRA } from "./support.ts";

const DECLARES_TEST =
  /^\s*((it|test)(\.\w+)?\(|\w+\.test\(|(async )?def test|func (Test|Example)|#\[test\]|@Test|RUN_TEST\()/;
const CHECK_LIMIT_MS = 600_000;

type Truth = "keeps" | "drops" | "breaks" | "red";

const [folder, check, wanted = "25"] = process.argv.slice(2);
if (!folder || !check) throw new Error("Usage: bun scripts/bench/verify.ts CLONE CHECK [COMMITS]");
using clone = new Clone(folder);
const { cwd } = clone;

const checkPasses = () =>
  Bun.spawnSync(["bash", "-c", check], {
    cwd,
    stdout: "ignore",
    stderr: "ignore",
    timeout: CHECK_LIMIT_MS,
  }).success;

function passesAt(commit: string): boolean {
  clone.checkOut(commit);
  return checkPasses();
}

function dropsTests(commit: string): boolean {
  const diff = lines(
    clone.git("diff", "--no-renames", `${commit}^`, commit, "--", ...clone.testsChangedBy(commit)),
  );
  const declared = (sign: string) =>
    diff.filter((line) => line[0] === sign && DECLARES_TEST.test(line.slice(1)));
  return declared("-").length > declared("+").length;
}

function truthOf(commit: string): Truth {
  if (!passesAt(`${commit}^`) || !passesAt(commit)) return "red";
  clone.git(
    "restore",
    "--source",
    `${commit}^`,
    "--staged",
    "--worktree",
    "--",
    ...clone.testsChangedBy(commit),
  );
  if (!checkPasses()) return "breaks";
  return dropsTests(commit) ? "drops" : "keeps";
}

/** The truth does not depend on Terra, so a second benchmark need not find it again. */
function rememberedTruthOf(commit: string): Truth {
  const file = join(
    clone.git("rev-parse", "--absolute-git-dir"),
    `terra-bench-${commit}-${Bun.hash(check ?? "")}`,
  );
  if (!existsSync(file)) writeFileSync(file, truthOf(commit));
  return readFileSync(file, "utf8") as Truth;
}

function judge(commit: string, home: string) {
  clone.checkOut(commit);
  const started = performance.now();
  const { exitCode, stdout, stderr } = Bun.spawnSync([
    TERRA,
    "verify",
    "--base",
    "HEAD^",
    "--check",
    check ?? "",
  ], {
    cwd,
    env: { ...process.env, TERRA_HOME: home, TERRA_PROVIDER_BASE_URL: "http://127.0.0.1:9/v1" },
  });
  const said = lines(stdout.toString())[0] ?? lines(stderr.toString()).at(-1);
  return { exitCode, seconds: Math.round((performance.now() - started) / 1000), said };
}

const commits = clone.commitsThatTouchTests(Number(wanted));
const home = mkdtempSync(join(tmpdir(), "terra-bench-"));
const tally = new Map<Truth, { commits: number; refused: number }>();
try {
  for (const commit of commits) {
    const truth = rememberedTruthOf(commit);
    const judged = truth === "red" ? undefined : judge(commit, home);
    console.log(JSON.stringify({ commit: commit.slice(0, 10), truth, ...judged }));
    const { commits = 0, refused = 0 } = tally.get(truth) ?? {};
    tally.set(truth, { commits: commits + 1, refused: refused + (judged?.exitCode ? 1 : 0) });
  }
} finally {
  rmSync(home, { recursive: true });
}
console.log(JSON.stringify(Object.fromEntries(tally)));

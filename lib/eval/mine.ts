import { join, relative } from "node:path";
import { clip, listed, messageOf, stat, writeAtomic } from "../base/mod.ts";
import { pathsBetween } from "../git/mod.ts";
import type { CheckRun } from "../log/mod.ts";
import {
  allNames,
  failuresOf,
  namesWith,
  passes,
  passesOf,
  type ShownRun,
  summaryOfProof,
} from "../proof/mod.ts";
import { verifyChange } from "../verify/mod.ts";
import { isTestFile } from "../workspace/mod.ts";
import type { Past } from "./past.ts";
import { lastWordsOf } from "./stage.ts";

const RUN_SECONDS = 1800;
const TRIAL_SECONDS = 1800;

interface MinedCommit {
  commit: string;
  subject: string;
  /** Why it made no task. */
  skipped: string | null;
}

class Skip extends Error {}

/** The newest first. A merge's message names a branch, and says little of the work. */
export async function recentCommits({ project: { git } }: Past, most: number): Promise<string[]> {
  if (!git.commitOf("HEAD")) return [];
  return (await git.text(["rev-list", "--no-merges", `--max-count=${most}`, "HEAD", "--"])).split(
    "\n",
  );
}

function parentOf(commit: string, { project: { git } }: Past): string {
  const parent = git.commitOf(`${commit}^`);
  if (parent) return parent;
  const hasOne = /^parent /m.test(git.ask(["cat-file", "commit", commit])?.split("\n\n")[0] ?? "");
  throw new Skip(
    hasOne
      ? "this shallow clone lacks its parent. Run: git fetch --unshallow"
      : "it is the first commit",
  );
}

const failAlike = (one: CheckRun, other: CheckRun) =>
  passes(one) === passes(other) &&
  failuresOf(one).symmetricDifference(failuresOf(other)).size === 0;

function flaky(one: CheckRun, other: CheckRun): Skip {
  const names = [...failuresOf(one).symmetricDifference(failuresOf(other))];
  return new Skip(
    `flaky: two runs of the same files differ${names.length > 0 ? ` in ${listed(names, 3)}` : ""}`,
  );
}

/** A failure must come twice. A pass is repeated by the proof. */
async function steadyRun(commit: string, past: Past, signal: AbortSignal): Promise<ShownRun> {
  const first = await past.run(commit, RUN_SECONDS, signal);
  const second = passes(first) ? first : await past.run(commit, RUN_SECONDS, signal);
  if (!failAlike(first, second)) throw flaky(first, second);
  return first;
}

/** The tests that pass on the commit, and that failed or did not load on its parent. */
function redToGreen(red: CheckRun, green: CheckRun): string[] {
  const [failed, ran] = [namesWith("failed", red), allNames(red)];
  const didNotLoad = (name: string) =>
    !ran.has(name) && red.report?.unloaded.some((scope) => name.startsWith(scope));
  return [...passesOf(green)].filter((name) => failed.has(name) || didNotLoad(name));
}

async function ensureProved(
  commit: string,
  parent: string,
  knownFailures: boolean,
  past: Past,
  signal: AbortSignal,
) {
  await using checkout = await past.checkOut(commit);
  const options = {
    check: past.command,
    base: parent,
    knownFailures,
    repeat: 2,
    signal,
  };
  const { proof } = await verifyChange(past.repository.within(checkout), options);
  if (proof.verdict === "failed" && !knownFailures) {
    throw new Skip(`flaky: it passed, and then ${summaryOfProof(proof)}`);
  }
  if (proof.verdict !== "proved") throw new Skip(`not proved: ${summaryOfProof(proof)}`);
}

async function testsOf(commit: string, parent: string, past: Past, signal: AbortSignal) {
  const changed = await pathsBetween(past.project.git, parent, commit);
  if (!changed.some(isTestFile)) throw new Skip("it changes no file of tests");
  if (changed.every(isTestFile)) throw new Skip("it changes only tests");
  const red = await steadyRun(await past.withTestsOf(commit, parent), past, signal);
  if (passes(red)) throw new Skip("its tests pass without it");
  const green = await steadyRun(commit, past, signal);
  const isBuilt = passes(green) ||
    (passesOf(green).size > 0 && green.report?.unloaded.length === 0);
  if (!isBuilt) throw new Skip(`it does not build, or no test passes on it: ${lastWordsOf(green)}`);
  const [fixes, known_failures] = [redToGreen(red, green), [...failuresOf(green)]];
  if (known_failures.length > 0 && fixes.length === 0) {
    throw new Skip(`its tests fail on it too: ${listed(known_failures, 3)}`);
  }
  await ensureProved(commit, parent, known_failures.length > 0, past, signal);
  return { fixes, known_failures };
}

/** Without the lines that name people and reviews. */
const promptOf = (message: string) => message.replace(/^[\w-]+-(by|id|on): .*$/gim, "").trim();

/**
 * Writes a task for the commit into `folder`, if its tests go from red to green and it is proved.
 */
export async function mineCommit(
  commit: string,
  folder: string,
  past: Past,
  signal: AbortSignal,
): Promise<MinedCommit> {
  const { git, places } = past.project;
  const message = await git.text(["log", "-1", "--format=%B", commit, "--"]);
  const found = { commit, subject: clip(message.split("\n")[0] ?? "", 72), skipped: null };
  const id = commit.slice(0, 10);
  const file = join(folder, id, "task.json");
  if (stat(file)) return found;
  try {
    if (!promptOf(message)) throw new Skip("it has no message");
    const parent = parentOf(commit, past);
    const mined = {
      project: relative(join(folder, id), places.cwd),
      commit,
      parent,
      ...await testsOf(commit, parent, past, signal),
    };
    const task = {
      id,
      prompt: promptOf(message),
      category: "mined",
      test_command: ["bash", "-c", past.command],
      baseline_status: "fail",
      timeout_secs: TRIAL_SECONDS,
      mined,
    };
    writeAtomic(file, `${JSON.stringify(task, null, 2)}\n`, 0o644);
    return found;
  } catch (error) {
    signal.throwIfAborted();
    return { ...found, skipped: clip(messageOf(error), 400) };
  }
}

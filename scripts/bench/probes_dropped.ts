// Finds the branches that a commit adds and that only one test takes, leaves that test out, and sees
// whether probes name the branch. It is for pytest, whose tests are traced to find them.
// Usage: bun scripts/bench/probes_dropped.ts CLONE CHECK [COMMITS]
// It checks commits out in CLONE, and runs CHECK unconfined.
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Clone } from "./clone.ts";
import { addedRanges, probeHead, secondsOf, workOf } from "./probing.ts";

const MOST_FOR_A_COMMIT = 2;

interface Branch {
  path: string;
  test: string;
  head: number;
  first: number;
  last: number;
}

const [folder, check = "", wanted = "20"] = process.argv.slice(2);
if (!folder || !check) {
  throw new Error("Usage: bun scripts/bench/probes_dropped.ts CLONE CHECK [COMMITS]");
}
using clone = new Clone(folder);

function branchesWithOneTest(): Branch[] {
  const report = join(clone.git("rev-parse", "--absolute-git-dir"), "only-tests.json");
  const files = workOf(clone, "HEAD").filter((path) => existsSync(join(clone.cwd, path)));
  const settings = `ONLY_TESTS_FILES='${JSON.stringify(files)}' ONLY_TESTS_REPORT='${report}'`;
  secondsOf(`${settings} PYTHONPATH='${import.meta.dir}' ${check} -p only_tests`, clone.cwd);
  const all: Branch[] = existsSync(report) ? JSON.parse(readFileSync(report, "utf8")) : [];
  rmSync(report, { force: true });
  const isAdded = (path: string, line: number) =>
    addedRanges(clone, path).some(({ first, last }) => first <= line && line <= last);
  const added = all.filter(({ path, head, first }) => isAdded(path, head) && isAdded(path, first));
  return [...new Map(added.map((branch) => [branch.test, branch])).values()];
}

const addsBranch = (commit: string) =>
  workOf(clone, commit).some((path) =>
    /^\+\s+(if|elif|else|except)\b.*:$/m.test(clone.git("diff", `${commit}^`, commit, "--", path))
  );

const totals = { branches: 0, found: 0 };
for (const commit of clone.commitsThatTouchTests(Number(wanted)).filter(addsBranch)) {
  clone.checkOut(commit);
  for (const branch of branchesWithOneTest().slice(0, MOST_FOR_A_COMMIT)) {
    const { verification } = await probeHead(clone.cwd, `${check} --deselect '${branch.test}'`);
    const { verdict, passed, probes, untested = [] } = verification ?? {};
    const found = untested.some(({ path, line }) =>
      path === branch.path &&
      (line === branch.head || (branch.first <= line && line <= branch.last))
    );
    totals.branches += Number(Boolean(passed));
    totals.found += Number(found);
    console.log(
      JSON.stringify({ commit: commit.slice(0, 10), verdict, found, branch, probes, untested }),
    );
  }
}
console.log(JSON.stringify(totals));

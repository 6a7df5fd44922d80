// What `terra verify` takes on real commits that touch tests, in plain runs of their check.
// TERRA_CLONES has a line for each project: the folder of a clone, a space, and its check. Commits
// are checked out there, and the check is run unconfined.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Clone, lines } from "./clone.ts";
import { secondsOf } from "./probing.ts";
import { median, printRow, TERRA, timed } from "./support.ts";

const COMMITS_OF_EACH = 5;

/** `undefined` for a commit that does not pass, since fewer runs settle that. */
async function costOf({ cwd }: Clone, check: string, home: string): Promise<number | undefined> {
  // The first run may have to build.
  const plain = Math.min(secondsOf(check, cwd), secondsOf(check, cwd));
  const env = { ...process.env, TERRA_HOME: home, TERRA_PROVIDER_NAME: "dry-run" };
  const argv = [TERRA, "verify", "--base", "HEAD^", "--check", check];
  let passed = false;
  const ms = await timed(() => passed = Bun.spawnSync(argv, { cwd, env }).success);
  return passed ? ms / 1000 / plain : undefined;
}

const projects = lines(process.env.TERRA_CLONES ?? "");
const home = mkdtempSync(join(tmpdir(), "terra-bench-"));
const costs: number[] = [];
for (const project of projects) {
  const [folder = "", ...check] = project.split(" ");
  using clone = new Clone(folder);
  for (const commit of clone.commitsThatTouchTests(COMMITS_OF_EACH)) {
    clone.checkOut(commit);
    const cost = await costOf(clone, check.join(" "), home);
    if (cost) costs.push(cost);
  }
}
rmSync(home, { recursive: true });
const name = "terra verify on real commits, against one plain run";
if (costs.length === 0) console.log(`${name}: skipped. Set TERRA_CLONES (docs/performance.md).`);
else printRow(name, median(costs), 3.5, `${costs.length} commits of ${projects.length} projects`);

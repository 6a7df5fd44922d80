// What `terra verify` takes beyond the runs of its check, among 5,000 files. Each round has a new
// home, as in CI.
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { largeTree, medianOf } from "./large_tree.ts";
import { printRow, TERRA } from "./support.ts";

const CHECK = ["bash", "tests/answer.sh"];

using place = await largeTree(5000, {
  "answer.sh": "echo 41\n",
  "tests/answer.sh":
    'echo 1..1; [ "$(bash answer.sh)" = 42 ] && echo ok 1 - answer || { echo not ok 1 - answer; exit 1; }\n',
});
writeFileSync(join(place.dir, "answer.sh"), "echo 42\n");
const run = await medianOf(9, async () => (await place.run(CHECK)).ms);
const beyond = await medianOf(9, async () => {
  place.env.HOME = mkdtempSync(join(place.base, "home-"));
  const argv = [
    "sh",
    "-c",
    '"$@" 2>"$HOME/progress"',
    "sh",
    TERRA,
    "verify",
    "--base",
    "HEAD",
    "--check",
    CHECK.join(" "),
  ];
  const { stdout, ms } = await place.run(argv);
  if (!stdout.includes("proved")) throw new Error(`The change was not proved: ${stdout}`);
  const runs = readFileSync(join(place.env.HOME, "progress"), "utf8").match(/^. check /gm) ?? [];
  return ms - runs.length * run;
});
const detail = `${beyond.toFixed(0)} ms, and git status takes ${place.status.toFixed(1)} ms`;
printRow(
  "terra verify beyond its runs among 5,000 files, against git status",
  beyond / place.status,
  15,
  detail,
);

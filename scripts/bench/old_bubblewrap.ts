// How soon a task and a view are ready beside 1 GB of node_modules, with the bwrap in the folder
// TERRA_OLD_BUBBLEWRAP against the installed one.
import { randomBytes } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { asLines, median, printRow, scratch, TERRA } from "./support.ts";
import { NEW_REPOSITORY } from "./task_model.ts";

const [PACKAGES, FILES, BYTES, ROUNDS] = [2000, 50, 10_000, 11];
const SEES = `test -s node_modules/p${PACKAGES - 1}/${FILES - 1}.js`;

const old = process.env.TERRA_OLD_BUBBLEWRAP;
if (!old) {
  console.log("Skipped: TERRA_OLD_BUBBLEWRAP is not set.");
  process.exit(0);
}

using place = scratch();
const put = (path: string, content: string) => writeFileSync(join(place.dir, path), content);
mkdirSync(join(place.dir, "tests"));
put(".gitignore", "node_modules\n");
put("answer.sh", "echo 41\n");
// A view that lacked the folder would pass, and so prove nothing.
put("tests/answer.sh", `${SEES} || exit 0; [ "$(sh answer.sh)" = 42 ]\n`);
await place.run(["sh", "-c", NEW_REPOSITORY]);
put("answer.sh", "echo 42\n");
const content = randomBytes(BYTES / 2).toString("hex");
for (let at = 0; at < PACKAGES; at++) {
  mkdirSync(join(place.dir, `node_modules/p${at}`), { recursive: true });
  for (let file = 0; file < FILES; file++) put(`node_modules/p${at}/${file}.js`, content);
}
const script = join(place.base, "script.jsonl");
writeFileSync(
  script,
  asLines([{ tool_calls: [{ name: "bash", arguments: { command: SEES } }] }, { text: "Done." }]),
);

/** From Terra's start until it prints `mark`. It must also print `success`. */
async function msUntil(PATH: string, words: string[], mark: string, success: string) {
  const started = performance.now();
  const terra = Bun.spawn(["sh", "-c", 'exec "$@" 2>&1', "sh", TERRA, ...words], {
    cwd: place.dir,
    env: { ...place.env, PATH },
  });
  let said = "";
  let ms: number | undefined;
  for await (const bytes of terra.stdout) {
    said += Buffer.from(bytes);
    if (said.includes(mark)) ms ??= performance.now() - started;
  }
  if (await terra.exited !== 0 || ms === undefined || !said.includes(success)) {
    throw new Error(said);
  }
  return ms;
}

const TRIALS = {
  "A task, to the end of its first command": (path: string) =>
    msUntil(
      path,
      ["run", "go", "--isolate", "--script", script, "--events"],
      "tool_result",
      '"exit 0"',
    ),
  "terra verify, to the end of its first run in a view": (path: string) =>
    msUntil(
      path,
      ["verify", "--base", "HEAD", "--check", "sh tests/answer.sh"],
      "before the change",
      "proved:",
    ),
};

const sideOf = (PATH: string) => ({
  PATH,
  version: Bun.spawnSync(["bwrap", "--version"], { env: { PATH } }).stdout.toString().trim(),
  times: [] as number[],
});

for (const [name, trial] of Object.entries(TRIALS)) {
  const sides = [sideOf(`${old}:${place.env.PATH}`), sideOf(`${place.env.PATH}`)] as const;
  for (const { PATH } of sides) await trial(PATH);
  for (let round = 0; round < ROUNDS; round++) {
    for (const { PATH, times } of round % 2 ? sides.toReversed() : sides) {
      times.push(await trial(PATH));
    }
  }
  const detail = sides.map(({ version, times }) =>
    `${median(times).toFixed(0)} ms with ${version}`
  );
  printRow(name, median(sides[0].times) / median(sides[1].times), 2, detail.join(", "));
}

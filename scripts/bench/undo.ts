// What checkpoints add to a step, beside `git status` on the same tree.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { compileGoal } from "../../lib/goal/compile.ts";
import { endpoint, type Move, playing, shell } from "./endpoint.ts";
import { median, scratch, TERRA, timed } from "./support.ts";

const KINDS: Record<string, (round: number) => Move> = {
  changing: (round) => shell(`echo ${round} > made.txt`),
  reading: (round) => shell(`head -n ${round + 1} made.txt`),
  "file tool": (round) => ({ name: "write_file", arguments: { path: "written.txt", content: `${round}` } }),
};
const pathOf = (at: number) => `p${at % 50}/d${Math.floor(at / 50) % Math.ceil(at / 1000 + 1)}/f${at}.ts`;

let floor = 0;
for (const size of [10, 5000, 50_000]) {
  using place = scratch();
  for (let at = 0; at < size; at++) {
    mkdirSync(join(place.dir, pathOf(at), ".."), { recursive: true });
    writeFileSync(join(place.dir, pathOf(at)), `export const value${at} = ${at};\n`.repeat(30));
  }
  await place.run([
    "bash",
    "-ec",
    "git init -q; git add -A; git -c user.name=b -c user.email=b@b -c gc.auto=0 commit -qm a; sleep 1; git status",
  ]);
  const status = median(
    await Array.fromAsync(Array(9), async () => (await place.run(["git", "status", "--porcelain"])).ms),
  );
  using server = endpoint(
    playing([...Array(11).keys()].flatMap((round) => Object.values(KINDS).map((move) => move(round)))),
  );
  place.env.TERRA_PROVIDER_BASE_URL = server.url;
  await place.run([TERRA, "run", "go"]);
  const [changing = 0, reading = 0, tool = 0] = Object.keys(KINDS).map((_, kind) =>
    median(server.steps.filter((_, at) => at % 3 === kind).map(({ ms }) => ms))
  );
  floor ||= changing;
  console.log(
    `Undo, ${size} files: git status ${status.toFixed(1)} ms; a changing command ${changing.toFixed(1)} ms (adds ${
      ((changing - floor) / status).toFixed(1)
    } times git status); ` +
      `a reading one ${reading.toFixed(1)} ms; a file tool ${tool.toFixed(1)} ms; the first snapshot ${
        server.steps[0]?.ms.toFixed(0)
      } ms`,
  );
}

const repository = {
  files: Array.from({ length: 10_000 }, (_, at) => pathOf(at)),
  cwd: "",
  terms: {},
  needsCheck: false,
  checkFor: () => undefined,
};
console.log(
  `Goal compiled among 10,000 files: ${
    (await timed(() => compileGoal("Fix parseConfig in f9001.ts:40 and p3/, without changing f12.ts", repository)))
      .toFixed(1)
  } ms`,
);

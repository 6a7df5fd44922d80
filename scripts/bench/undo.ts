// What checkpoints add to a step, beside `git status` on the same tree.
import { compileGoal } from "../../lib/goal/compile.ts";
import { endpoint, type Move, playing, shell } from "./endpoint.ts";
import { largeTree, pathOf } from "./large_tree.ts";
import { median, printRow, TERRA, timed } from "./support.ts";

const KINDS: Record<string, (round: number) => Move> = {
  changing: (round) => shell(`echo ${round} > made.txt`),
  reading: (round) => shell(`head -n ${round + 1} made.txt`),
  "file tool": (round) => ({
    name: "write_file",
    arguments: { path: "written.txt", content: `${round}` },
  }),
};

let floor = 0;
for (const size of [10, 5000, 50_000]) {
  using place = await largeTree(size);
  const { status } = place;
  using server = endpoint(
    playing(
      [...Array(11).keys()].flatMap((round) => Object.values(KINDS).map((move) => move(round))),
    ),
  );
  place.env.TERRA_PROVIDER_BASE_URL = server.url;
  await place.run([TERRA, "run", "go"]);
  const [changing = 0, reading = 0, tool = 0] = Object.keys(KINDS).map((_, kind) =>
    median(server.steps.filter((_, at) => at % 3 === kind).map(({ ms }) => ms))
  );
  floor ||= changing;
  const first = server.steps[0]?.ms ?? NaN;
  const times = Object.entries({ changing, reading, tool, first }).map(([name, ms]) =>
    `${name} ${ms.toFixed(1)} ms`
  );
  console.log(`Undo, ${size} files: ${times.join("; ")}`);
  if (size < 50_000) continue;
  const baseline = `git status takes ${status.toFixed(1)} ms`;
  printRow(
    "What a changing command adds among 50,000 files, against git status",
    (changing - floor) / status,
    0.5,
    baseline,
  );
  printRow("The wait for the first change there, against git status", first / status, 12, baseline);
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
    (await timed(() =>
      compileGoal("Fix parseConfig in f9001.ts:40 and p3/, without changing f12.ts", repository)
    ))
      .toFixed(1)
  } ms`,
);

// The cage pipeline on real agent commands, in a clean repository. The commands are judged, never
// run.
import { join } from "node:path";
import { datasets, printRow, scratch, TERRA } from "./support.ts";

const commands = join(datasets(), "agent-commands.jsonl");
using place = scratch();
await place.run([
  "bash",
  "-ec",
  "git init -q; git -c user.name=b -c user.email=b@b commit -qm a --allow-empty",
]);
const { stdout } = await place.run([TERRA, "cage", "bench", commands, "--as-json"]);
const { rows }: { rows: { name: string; p50_us: number; p99_us: number }[] } = JSON.parse(stdout);
const [parsing, pipeline] = rows.slice(-2);
const detail = rows.slice(-2).map(({ name, p50_us, p99_us }) =>
  `${name}: p50 ${p50_us} µs, p99 ${p99_us} µs`
).join(
  "; ",
);
printRow(
  "Judging a command, p50, against parsing it",
  Number(pipeline?.p50_us) / Number(parsing?.p50_us),
  8,
  detail,
);

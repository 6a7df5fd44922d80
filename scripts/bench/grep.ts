// The grep tool among 50,000 files, beside ripgrep. Each search has one match, so both read every
// file.
import { endpoint, playing } from "./endpoint.ts";
import { largeTree, medianOf } from "./large_tree.ts";
import { median, printRow, TERRA } from "./support.ts";

const patternOf = (round: number) => `value4999${round} = \\d+`;

using place = await largeTree(50_000);
const ripgrep = await medianOf(
  9,
  async () => (await place.run(["rg", "-l", patternOf(0), "."])).ms,
);
const searches = [...Array(9).keys()].map((round) => ({
  name: "grep",
  arguments: { pattern: patternOf(round), mode: "files" },
}));
using server = endpoint(playing(searches));
place.env.TERRA_PROVIDER_BASE_URL = server.url;
const { stdout } = await place.run([TERRA, "run", "go", "--events"]);
if (stdout.split('"summary":"1 match"').length !== searches.length + 1) {
  throw new Error("A search missed its file.");
}
const times = server.steps.map(({ ms }) => ms);
const detail = `ripgrep takes ${ripgrep.toFixed(0)} ms, and Terra's first search ${
  times[0]?.toFixed(0)
} ms`;
printRow("grep among 50,000 files, against ripgrep", median(times) / ripgrep, 1.5, detail);

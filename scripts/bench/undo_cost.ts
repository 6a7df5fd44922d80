// How undo's time grows with the size of the turn that it reverses.
import { readdirSync } from "node:fs";
import { endpoint, playing, shell } from "./endpoint.ts";
import { scratch, TERRA } from "./support.ts";

for (const folders of [70, 700, 7000]) {
  using place = scratch();
  using server = endpoint(
    playing([shell(`seq ${folders} | xargs mkdir; seq -f %g/file ${folders} | xargs touch`)]),
  );
  place.env.TERRA_PROVIDER_BASE_URL = server.url;
  await place.run([TERRA, "run", "go"]);
  const times: string[] = [];
  for (const [verb, left] of [["undo", 0], ["redo", folders]] as const) {
    const { ms } = await place.run([TERRA, verb]);
    const made = readdirSync(place.dir).filter((name) => name !== ".terra");
    if (made.length !== left) throw new Error(`${verb} left ${made.length} folders`);
    times.push(`${verb} ${ms.toFixed(0)} ms`);
  }
  console.log(`A turn that made ${folders} folders, each with a file: ${times.join(", ")}`);
}

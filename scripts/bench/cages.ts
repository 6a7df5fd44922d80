// The cage pipeline on real agent commands, in a clean repository. The commands are judged, never run.
import { join } from "node:path";
import { datasets, scratch, TERRA } from "./support.ts";

const commands = join(datasets(), "agent-commands.jsonl");
using place = scratch();
await place.run(["bash", "-ec", "git init -q; git -c user.name=b -c user.email=b@b commit -qm a --allow-empty"]);
console.log((await place.run([TERRA, "cage", "bench", commands])).stdout.trimEnd());

// The relay's entry point when Terra runs from source, as a library does.
import { writeSync } from "node:fs";
import { runRelay } from "./relay.ts";

await runRelay(process.argv[2] ?? "", process.argv[3] ?? "", () => writeSync(1, "\n"));

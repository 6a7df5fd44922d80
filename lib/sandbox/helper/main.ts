// The helper's entry point when Terra runs from source, as a library does.
import { runHelper } from "./mod.ts";

await runHelper(process.argv.slice(2));

// Compiles dist/terra ahead of time. Arguments are passed on to `bun compile`, as a release's --target is.
import { rmSync } from "node:fs";
import { slim, unusedEdits } from "./slim.ts";

rmSync("dist/bundle", { recursive: true, force: true });
await Bun.build({
  entrypoints: ["cmd/main.ts"],
  outdir: "dist/bundle",
  target: "bun",
  splitting: true,
  plugins: [slim],
});
if (unusedEdits.size > 0) {
  throw new Error(`These edits no longer apply: ${[...unusedEdits].map(([file]) => file).join(" ")}`);
}
const { exitCode, stdout, stderr } = Bun.spawnSync([
  process.execPath,
  "compile",
  "dist/bundle/main.js",
  "--outfile=dist/terra",
  "--trim-locales=en",
  "--no-compile-function-source",
  "--disallow-code-generation-from-strings=strict",
  // Otherwise Bun would load the .env and run the preload scripts of whatever repository Terra starts in.
  "--no-compile-autoload-dotenv",
  "--no-compile-autoload-bunfig",
  ...process.argv.slice(2),
]);
const output = `${stdout}${stderr}`;
console.log(exitCode === 0 && !output.includes("aot: trim") ? /compile .*/.exec(output)?.[0] : output);
process.exitCode = exitCode;

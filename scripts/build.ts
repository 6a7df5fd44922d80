// Compiles dist/terra ahead of time. Arguments are passed on to `bun compile`, as a release's --target is.
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { slim, unusedEdits } from "./slim.ts";

const filesIn = (folder: string) =>
  Object.fromEntries(readdirSync(folder).map((name) => [name, readFileSync(`${folder}/${name}`, "utf8")]));

const sdk = await Bun.build({ entrypoints: ["lib/sdk/mod.ts"], target: "node", minify: true, plugins: [slim] });
const templates = {
  extension: filesIn("templates/extension"),
  connector: filesIn("templates/connector"),
  shared: { "terra-sdk.mjs": await sdk.outputs[0]?.text() },
};

rmSync("dist/bundle", { recursive: true, force: true });
await Bun.build({
  entrypoints: ["cmd/main.ts"],
  outdir: "dist/bundle",
  target: "bun",
  splitting: true,
  define: { TEMPLATES: JSON.stringify(templates) },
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

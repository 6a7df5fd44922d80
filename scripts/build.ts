// Compiles terra into dist/, or into the folder that is given. A release adds a target and that
// target's Bun.
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { parseArgs } from "node:util";
import { slim, unusedRows } from "./slim.ts";

const { values: { target, bun }, positionals: [out = "dist"] } = parseArgs({
  options: { target: { type: "string" }, bun: { type: "string" } },
  allowPositionals: true,
});

/**
 * Terra calls none of these, but the compiler cannot prove that of a program with a server in it.
 */
const UNUSED = "bundler interpreter native-addons test inspector profiler shell redis s3 " +
  "html-rewriter websocket udp worker archive http3 temporal toml json5 jsonc jsonl cookie csrf " +
  "password secrets fs-router url-pattern webassembly dialogs process-report webview terminal cron semver " +
  "diff color bun-jsc shadow-realm module-graph mmap plugin node-vm macros source-maps open-in-editor reload " +
  "execve bun-info intl intl-segmenter brotli";

const filesIn = (folder: string) =>
  Object.fromEntries(
    readdirSync(folder).map((name) => [name, readFileSync(`${folder}/${name}`, "utf8")]),
  );

/**
 * A call into `Intl` would end the program. These are in code that Terra never reaches: commander's
 * sorted help, mdream's front matter, and pg-boss's `previewRedrive`.
 */
const UNREACHED_INTL_CALLS = 5;

function checkIntlCalls(folder: string): void {
  const calls = Object.values(filesIn(folder))
    .flatMap((code) => code.match(/^.*(\bIntl\.\w|\.toLocale\w+\(|\.localeCompare\().*/gm) ?? []);
  if (calls.length === UNREACHED_INTL_CALLS) return;
  throw new Error(`The binary has no Intl. See that none of these runs:\n${calls.join("\n")}`);
}

const sdk = await Bun.build({
  entrypoints: ["lib/plugins/terva/sdk/mod.ts"],
  target: "node",
  minify: true,
  plugins: [slim],
});
const templates = {
  extension: filesIn("templates/extension"),
  connector: filesIn("templates/connector"),
  shared: { "terra-sdk.mjs": await sdk.outputs[0]?.text() },
};

// Its own folder, so that two builds at once each end with a whole binary.
const work = `${out}/build-${process.pid}`;
mkdirSync(work, { recursive: true });
try {
  const define = { TEMPLATES: JSON.stringify(templates) };
  await Bun.build({
    entrypoints: ["cmd/main.ts"],
    outdir: work,
    target: "bun",
    splitting: true,
    define,
    plugins: [slim],
  });
  if (unusedRows.size > 0) {
    throw new Error(
      `These modules are no longer there to leave out: ${
        [...unusedRows].map(([file]) => file).join(" ")
      }`,
    );
  }
  checkIntlCalls(work);
  const compile = {
    outfile: `${work}/terra`,
    // Otherwise Bun would load the .env and run the preload scripts of whatever repository Terra
    // starts in.
    autoloadDotenv: false,
    autoloadBunfig: false,
    // Bun compiles ahead of time only for the machine that it runs on.
    ...target ? { target: `bun-${target}`, executablePath: bun, trim: true } : {
      aot: true,
      functionSource: false,
      disallowCodeGenerationFromStrings: "strict",
      trim: { remove: UNUSED.split(" ") },
    },
  } as Bun.CompileBuildOptions;
  await Bun.build({
    entrypoints: [`${work}/main.js`],
    target: "bun",
    format: "esm",
    splitting: true,
    compile,
  });
  renameSync(`${work}/terra`, `${out}/terra`);
} finally {
  rmSync(work, { recursive: true });
}
console.error(`Built ${out}/terra, ${(Bun.file(`${out}/terra`).size / 1e6).toFixed(1)} MB.`);

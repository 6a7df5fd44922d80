import type { BunPlugin } from "bun";
import { readFileSync } from "node:fs";

type Edit = (source: string) => string;

const SDK = String.raw`node_modules/(openai|@anthropic-ai/sdk)/`;

/** The same exports, each of which throws if it is ever called. */
const hollow: Edit = (source) =>
  new Bun.Transpiler({ loader: "js" }).scan(source).exports
    .map((name) => `export function ${name}() { throw new Error("${name} is left out of this build"); }`).join("\n");

/**
 * Bun leaves out the parts of its runtime that a program cannot reach, but only if no code might name them at run
 * time. These edits take such code, and what Terra never calls, out of dependencies. The end-to-end tests run on the result.
 */
const EDITS: [file: RegExp, edit: Edit][] = [
  // The SDKs are transport: their endpoint helpers, uploads, stream parsers and ways of signing in are not used.
  [
    RegExp(`${SDK}client.mjs$`),
    (source) =>
      source.replace(
        /^\s*(this\.\w+ = new API\.\w+\(this\)|(OpenAI|Anthropic)\.[A-Z]\w+ = (?!Errors)[A-Z]\w+);$|^import .* from ["']\.\/resources\/.*$/gm,
        "",
      ),
  ],
  [
    RegExp(
      `${SDK}(core/(streaming|pagination|uploads)|internal/(qs/stringify|to-file|secure-fs/node)|auth/workload-identity-auth|lib/credentials/(credential-chain|token-cache)|core/credentials).mjs$`,
    ),
    hollow,
  ],
  [
    RegExp(`${SDK}internal/detect-platform.mjs$`),
    () => "export const isRunningInBrowser = () => false; export const getPlatformHeaders = () => ({});",
  ],
  // Code that is handed the whole of `globalThis` could reach anything.
  [
    RegExp(`${SDK}|node_modules/@(opentelemetry|modelcontextprotocol)/`),
    (source) =>
      source.replace(/typeof globalThis === "object" \? globalThis :.*;/, "{};").replace(
        /(= |\()globalThis(?=[;,)])/g,
        "$1{}",
      ),
  ],
  [
    /zod\/v4\/core\/(core|registries)\.js$/,
    (source) => `const shared = {};\n${source.replaceAll("globalThis", "shared")}`,
  ],
  // zod can compile validators from text, which an ahead-of-time binary would only interpret.
  [
    /zod\/v4\/core\/(util|doc)\.js$/,
    (source) =>
      source.replace("const F = Function;", 'const F = class { constructor() { throw new Error("no eval"); } };'),
  ],
  // Agents' frames use no MessagePack extension, and so no record, whose readers are compiled from text.
  [
    /msgpackr\/unpack\.js$/,
    (source) =>
      source.replace(/new Function ?\(/, "new Error(").replace(/glbl = .*;/, "glbl = {};").replace(
        /currentExtensions\[type\]\(/,
        "Error(",
      ),
  ],
  [/x509-transport-state\.mjs$/, (source) => source.replace(/import \* as nodeState from .*/, "const nodeState = {};")],
  // The same wrapper, inlined; and a method whose name makes it look like the module loader.
  [
    /@modelcontextprotocol\/client\/dist\/.*\.mjs$/,
    (source) =>
      source.replace(/__toESM\((require_\w+\(\)), 1\)/g, "$1").replace(
        "require(extensionId) {",
        "requires(extensionId) {",
      ),
  ],
  // Its only other job is Windows, and it loads modules at run time.
  [
    /@modelcontextprotocol\/client\/dist\/stdio\.mjs$/,
    (source) => source.replace('import spawn from "cross-spawn"', 'import { spawn } from "node:child_process"'),
  ],
  // Node's variant brings a schema validator that compiles from text. Terra passes its own.
  [/@modelcontextprotocol\/client\/dist\/shimsNode\.mjs$/, () => 'export * from "./shimsWorkerd.mjs";'],
  // The wrapper for a CommonJS module reflects on prototypes.
  [
    /ipaddr\.js$/,
    (source) =>
      `const shared = {};\n${
        source.replace(/typeof module !== 'undefined' && module.exports/, "false").replace(
          "module.exports = ipaddr;",
          "",
        ).replace("}(this));", "}(shared));")
      }\nexport default shared.ipaddr;`,
  ],
  [
    /ignore\/index\.js$/,
    (source) =>
      `const shared = {};\n${source.replaceAll("module.exports", "shared.exports")}\nexport default shared.exports;`,
  ],
  // A method that is named at run time could be any. Terra reads a request's body once, as text.
  [
    /hono\/dist\/request\.js$/,
    (source) => source.replace(/\)\[key\]\(\)/, ").text()").replace("raw[key]()", "raw.text()"),
  ],
  [
    /@anthropic-ai\/sdk\/internal\/utils\/log\.mjs$/,
    (source) => source.replaceAll("filterLogger(console,", "filterLogger(noopLogger,"),
  ],
  // Sealing is X25519 alone: no post-quantum or hardware keys, and no passphrases.
  [/@noble\/(post-quantum\/hybrid|curves\/nist|hashes\/scrypt)\.js$/, hollow],
  [/@noble\/.*utils\.js$/, (source) => source.replace("const host = globalThis;", "const host = {};")],
  [/lru-cache\/dist\/.*\.js$/, (source) => source.replace("typeof process==`object`&&process?process:{}", "{}")],
];

/** The edits that changed nothing, which after an upgrade means that one needs another look. */
export const unusedEdits = new Set(EDITS);

export const slim: BunPlugin = {
  name: "slim",
  setup(build) {
    // One copy, the ES module, also for code that would `require` the other.
    build.onResolve(
      { filter: /^@opentelemetry\/api$/ },
      ({ path }) => ({ path: Bun.resolveSync(path, import.meta.dir) }),
    );
    build.onLoad(
      {
        filter:
          /node_modules\/(openai|@anthropic-ai|@modelcontextprotocol|@opentelemetry|zod|msgpackr|lru-cache|ignore|ipaddr\.js|hono|@noble)\/.*js$/,
      },
      ({ path }) => {
        const contents = EDITS.filter(([file]) => file.test(path)).reduce((source, row) => {
          const edited = row[1](source);
          if (edited !== source) unusedEdits.delete(row);
          return edited;
        }, readFileSync(path, "utf8"));
        return { contents, loader: "js" };
      },
    );
  },
};

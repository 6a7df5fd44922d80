// Leaves out of the binary whole modules that Terra never calls. It rewrites nothing that the
// library uses, so the binary and the library behave alike. The end-to-end tests run on the result.
import type { BunPlugin } from "bun";
import { readFileSync } from "node:fs";

/** The same exports, each of which throws if it is ever called. */
function hollow(path: string): string {
  const { exports } = new Bun.Transpiler({ loader: "js" }).scan(readFileSync(path, "utf8"));
  const stub = (name: string) =>
    `export function ${name}() { throw new Error("${name} is left out of this build"); }`;
  return exports.map(stub).join("\n");
}

const LEFT_OUT: [module: RegExp, standIn: (path: string) => string][] = [
  // Sealing is X25519 alone: no post-quantum or hardware keys, and no passphrases.
  [/@noble\/(post-quantum\/hybrid|curves\/nist|hashes\/scrypt)\.js$/, hollow],
  // Node's variant brings a schema validator that compiles from text. Terra passes its own.
  [
    /@modelcontextprotocol\/client\/dist\/shimsNode\.mjs$/,
    () => 'export * from "./shimsWorkerd.mjs";',
  ],
  // pg-boss is handed Bun's own driver, and schedules nothing by the calendar.
  [/node_modules\/pg\/esm\/index\.mjs$/, () => "export default {};"],
  [/node_modules\/rrule-temporal\/.*\.js$/, hollow],
  [
    /node_modules\/cron-parser\/dist\/index\.js$/,
    () => "export class CronDate {}\nexport class CronExpressionParser {}",
  ],
  // It measures the process for a register of instances, which Terra turns off.
  [/pg-boss\/dist\/nurse\.js$/, () => "export default class Nurse {}"],
  // It compares a schema with the expected one only when asked to, and Terra does not ask.
  [/pg-boss\/dist\/drifter\.js$/, hollow],
  // No tracer is ever registered. Looking for one on `globalThis` makes the compiler keep all that
  // is there.
  [
    /@opentelemetry\/api\/.*\/global-utils\.m?js$/,
    () =>
      "export const getGlobal = () => undefined, registerGlobal = () => false, unregisterGlobal = () => {};",
  ],
  // The order of its guesses at a mistyped word is the one thing that would need `Intl`.
  [
    /commander\/lib\/suggestSimilar\.js$/,
    (path) => readFileSync(path, "utf8").replace("(a, b) => a.localeCompare(b)", ""),
  ],
  // Its only other job is Windows.
  [/cross-spawn\/index\.js$/, () => 'export { spawn as default } from "node:child_process";'],
];

/** The rows that matched nothing, which after an upgrade means that one needs another look. */
export const unusedRows = new Set(LEFT_OUT);

export const slim: BunPlugin = {
  name: "slim",
  setup(build) {
    for (const row of LEFT_OUT) {
      const [filter, standIn] = row;
      build.onLoad({ filter }, ({ path }) => {
        unusedRows.delete(row);
        return { contents: standIn(path), loader: "js" };
      });
    }
  },
};

// How Terra's reporters get into Node's test runners, none of which takes one from the environment
// alone.
import { standIn } from "./runner.ts";

/**
 * Node loads this first. In a runner's own process it adds that runner's arguments, and then steps
 * out of the way.
 */
const PRELOAD = String.raw`
const { join } = require("node:path");
const report = (name) => join(__dirname, "reports", name + "-" + process.pid);
const script = process.argv[1] ?? "";
const hasOwnFile = process.argv.some((word) => /^--output-?file(=|$)/i.test(word));

function extraArguments() {
  if (/\/(jest|react-scripts\/scripts\/test)(\.js)?$/.test(script)) {
    return hasOwnFile ? [] : ["--json", "--outputFile=" + report("jest")];
  }
  if (/\/vitest(\.mjs)?$/.test(script)) {
    const shown = process.argv.some((word) => word.startsWith("--reporter")) ? [] : ["--reporter=default"];
    return hasOwnFile ? [] : [...shown, "--reporter=json", "--outputFile.json=" + report("vitest")];
  }
  if (/\/_?mocha(\.js)?$/.test(script)) return ["--require", join(__dirname, "mocha.cjs")];
}

// Before version 11, nyc can keep its shims nowhere but in the home folder, which is read-only.
if (/\/nyc(\.js)?$/.test(script)) require("node:os").homedir = require("node:os").tmpdir;

const extra = extraArguments();
if (extra) {
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...extra);
  process.env.TERRA_RUNNER = script;
  process.env.PATH = process.env.PATH.replaceAll(join(__dirname, "bin") + ":", "");
  process.env.NODE_OPTIONS = process.env.NODE_OPTIONS.replace(' --require "' + __filename + '"', "");
  if (!process.env.NODE_OPTIONS) delete process.env.NODE_OPTIONS;
}
`;

export const ADD_PRELOAD =
  '[[ $NODE_OPTIONS == *"$terra/preload.cjs"* ]] || export NODE_OPTIONS="$NODE_OPTIONS --require \\"$terra/preload.cjs\\""';

/**
 * A package's script often sets NODE_OPTIONS for itself, so `node` has a stand-in too. It also sees
 * `--test`.
 */
const NODE = String.raw`
tests= reporters=0 destinations=0
for word in $NODE_OPTIONS "$@"; do
  case $word in
    --test) tests=yes ;;
    --test-reporter-destination*) destinations=$((destinations + 1)) ;;
    --test-reporter*) reporters=$((reporters + 1)) ;;
    *jest*|*vitest*|*mocha*|*react-scripts*|*/nyc) ${ADD_PRELOAD} ;;
  esac
done
# After a script's name, --test is that script's own, unless the script is tsx.
[[ $tests && ($1 == -* || $1 == */tsx*) ]] || exec "$real" "$@"
ours=(--test-reporter="$terra/node_test.mjs" --test-reporter-destination=stdout)
((reporters > 0)) || ours+=(--test-reporter=spec)
((destinations > 0)) || ours+=(--test-reporter-destination=stdout)
if [[ $1 == -* ]]; then set -- "@{ours[@]}" "$@"; else set -- "$1" "@{ours[@]}" "@{@:2}"; fi
PATH=$plain exec "$real" "$@"
`.replaceAll("@{", "${");

export const NODE_FILES: Record<string, string> = {
  "preload.cjs": PRELOAD,
  ...standIn("node", NODE),
};

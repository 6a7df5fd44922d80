// How Terra's reporters get into Node's test runners, none of which takes one from the environment.
import { type Runner, standIn } from "./runner.ts";

/**
 * Node loads this first. In a runner's own process it adds Terra's reporter, and then steps out of
 * the way. It adds only options, since a project may take every plain word for a file of tests.
 */
const PRELOAD = String.raw`
const fs = require("node:fs");
const { join } = require("node:path");
const script = process.argv[1] ?? "";
const goesOn = fs.existsSync(join(__dirname, "go-on"));
const reportOf = (name) => join(__dirname, "reports", name + "-" + process.pid);
const has = (pattern) => process.argv.some((word) => pattern.test(word));

function stepAside() {
  process.env.PATH = process.env.PATH.replaceAll(join(__dirname, "bin") + ":", "");
  process.env.NODE_OPTIONS = (process.env.NODE_OPTIONS ?? "").replace(' --require "' + __filename + '"', "");
  if (!process.env.NODE_OPTIONS) delete process.env.NODE_OPTIONS;
}

/** The report has the failures, so what follows the runner in the check can run too. */
function exitAsPassedIf(path, failure) {
  const { emit } = process;
  if (goesOn) process.emit = function (event) {
    const handled = emit.apply(this, arguments);
    if (event === "exit" && fs.existsSync(path) && failure.test(fs.readFileSync(path, "utf8"))) process.exitCode = 0;
    return handled;
  };
}

function start(path, failure, options, noBail) {
  if (goesOn) process.argv = process.argv.filter((word) => !/^(-b|--bail(=\d+)?|--fail-fast)$/.test(word));
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...options, ...goesOn ? [noBail] : []);
  exitAsPassedIf(path, failure);
  stepAside();
}

const FAILED = /"status":\s*"failed"|"unloaded":\["/;
if (has(/^--output-?file(=|$)/i)) {
  // The check reads that report itself.
} else if (/\/(jest|react-scripts\/scripts\/test)(\.js)?$/.test(script)) {
  start(reportOf("jest"), FAILED, ["--json", "--outputFile=" + reportOf("jest")], "--bail=0");
} else if (/\/vitest(\.mjs)?$/.test(script)) {
  const shown = has(/^--reporter/) ? [] : ["--reporter=default"];
  // Before version 2, it waits for changes even with no terminal.
  const once = has(/^(--)?run$/) ? [] : ["--run"];
  start(reportOf("vitest"), FAILED, [...once, ...shown, "--reporter=json", "--outputFile.json=" + reportOf("vitest")], "--bail=0");
} else if (/\/ava(\/entrypoints\/cli\.m?js)?$/.test(script)) {
  const { stdout } = process;
  const { write } = stdout;
  stdout.write = function (text) {
    fs.appendFileSync(reportOf("ava"), text);
    return write.apply(this, arguments);
  };
  start(reportOf("ava"), /^not ok/m, ["--tap"], "--no-fail-fast");
} else if (/\/_?mocha(\.js)?$|\/mocha\/lib\/cli\/cli\.c?js$/.test(script)) {
  require("./mocha.cjs")(script, reportOf("mocha"), goesOn, stepAside);
  exitAsPassedIf(reportOf("mocha"), FAILED);
}
// Before version 11, nyc can keep its shims nowhere but in the home folder, which is read-only.
if (/\/nyc(\.js)?$/.test(script)) require("node:os").homedir = require("node:os").tmpdir;
`;

const ADD_PRELOAD = String
  .raw`case $NODE_OPTIONS in *"$terra/preload.cjs"*) ;; *) export NODE_OPTIONS="$NODE_OPTIONS --require \"$terra/preload.cjs\"" ;; esac`;

/** These start a runner, perhaps by a path to Node that passes the stand-in by. */
const MAY_START_ONE = /(^|[ /])(jest|vitest|_?mocha|ava|yarn|pnpm|turbo|nx|lerna)(\.m?js)?( |$)/;

export const preloading: Runner["before"] = (_, all) =>
  all.some((line) => MAY_START_ONE.test(line)) ? ADD_PRELOAD : "";

/** A package's script often sets NODE_OPTIONS for itself, so `node` has a stand-in too. */
const NODE = String.raw`
tests='' reporters=0 destinations=0
set -f
for word in $NODE_OPTIONS "$@"; do
  case $word in
    --test) tests=yes ;;
    --test-reporter-destination*) destinations=$((destinations + 1)) ;;
    --test-reporter*) reporters=$((reporters + 1)) ;;
    *jest*|*vitest*|*mocha*|*/ava|*/ava/*|*react-scripts*|*/nyc) ${ADD_PRELOAD} ;;
  esac
done
# After a script's name, --test is that script's own, unless the script is tsx.
case $tests$1 in yes-*) first='' ;; yes*/tsx*) first=$1; shift ;; *) exec "$real" "$@" ;; esac
[ "$destinations" -gt 0 ] || set -- --test-reporter-destination=stdout "$@"
[ "$reporters" -gt 0 ] || set -- --test-reporter=spec "$@"
set -- @{first:+"$first"} --test-reporter="$terra/node_test.mjs" --test-reporter-destination=stdout "$@"
PATH=$plain exec "$real" "$@"
`;

export const NODE_FILES: Record<string, string> = {
  "preload.cjs": PRELOAD,
  ...standIn("node", NODE),
};

import { mkdirSync, readdirSync, utimesSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { plain, removeTree, stat } from "../../base/mod.ts";
import { quote } from "../../caging/mod.ts";
import { keepCopiesIn } from "../../checkout/mod.ts";
import type { CheckRun } from "../../log/mod.ts";
import { readFile } from "../../workspace/mod.ts";
import { failuresOf, passes } from "../results.ts";
import { GOING_ON, type Runner } from "../runners/runner.ts";
import { readReports, runnersFor } from "../runners/table.ts";
import type { Definition } from "../split/definition.ts";
import { complaintIn, shortfallOf } from "./shortfall.ts";
import { Steps, stepsOf } from "./steps.ts";

const MOST_OUTPUT = 64_000_000;
const MOST_REPORTS = 20_000;
const MOST_REWRITTEN = 200;
/** The clock of file times lags behind the true one by up to a tick. */
const TICK_MS = 20;

/** tox has another name for an environment's defaults in each kind of file. */
const TOX_PASSES_ON = ["testenv", "env_run_base", "tool.tox.env_run_base"].flatMap((defaults) =>
  ["PYTEST_ADDOPTS", "PYTHONPATH"].map((name) => `${defaults}.pass_env+=${name}`)
).join(";");
/** A task runner's cache never stands in for a run, and tox passes Terra's reporters on. */
const ENVIRONMENT = [
  "export TURBO_FORCE=true TURBO_ENV_MODE=loose NX_SKIP_NX_CACHE=true NX_DAEMON=false WIREIT_CACHE=none",
  "export TOX_TESTENV_PASSENV='PYTEST_ADDOPTS PYTHONPATH'",
  `export TOX_OVERRIDE="\${TOX_OVERRIDE:+$TOX_OVERRIDE;}${TOX_PASSES_ON}"`,
];

export interface Instrumented {
  /** `rules.junit`. */
  junit: readonly string[];
  definition: Definition;
  goesOn: boolean;
  /** Package scripts tell which of their steps failed. That takes a shell of Terra's own. */
  followsScripts: boolean;
}

export interface Placed {
  command: string;
  /** As the run sees them: the top of the tree, and the check's folder. */
  root: string;
  cwd: string;
  /** Makes the tree at `root` what this run is to see. */
  prepare?: string;
  setup?: { command: string; cwd: string };
  /** If it is given, the files that the check writes are listed, outside these folders. */
  notWatching?: readonly string[];
  isOverlay?: boolean;
}

/** All that stands around one run of a check, so that each test's result can be read afterwards. */
export class Instruments implements Disposable {
  /** Every file that the run writes is newer. */
  readonly stamp = new Date(Date.now() - TICK_MS);
  readonly #groups: Runner[][];
  readonly #steps: Steps;
  #output: Uint8Array[] = [];

  constructor(readonly folder: { own: string; seen: string }, private readonly run: Instrumented) {
    this.#groups = runnersFor(run.junit);
    this.#steps = new Steps(folder, run.goesOn);
    const files = new Map(this.#groups.flat().flatMap(({ files = {} }) => Object.entries(files)));
    if (run.goesOn) { for (const [name, text] of Object.entries(GOING_ON)) files.set(name, text); }
    if (this.#chains.length > 0) files.set("steps.sh", this.#steps.shellFor(this.#chains));
    files.set("stamp", "");
    for (const [name, text] of files) {
      // A stand-in for a program that is not installed would make it look so.
      if (name.startsWith("bin/") && !Bun.which(basename(name))) continue;
      mkdirSync(dirname(join(folder.own, name)), { recursive: true });
      writeFileSync(join(folder.own, name), text, { mode: 0o755 });
    }
    utimesSync(join(folder.own, "stamp"), this.stamp, this.stamp);
  }

  get #chains(): string[] {
    const { followsScripts, definition: { scriptLines } } = this.run;
    return followsScripts ? [...scriptLines].filter((line) => stepsOf(line).length > 1) : [];
  }

  #linesOf({ command }: Runner): string[] {
    return this.run.definition.lines.filter((line) => command.test(line));
  }

  script({ command, root, cwd, prepare = ":", setup, notWatching, isOverlay }: Placed): string {
    const { lines } = this.run.definition;
    const around = (side: "before" | "after") =>
      new Set(
        this.#groups.flat().map((runner) => runner[side]?.(this.#linesOf(runner), lines) ?? ""),
      );
    // `npm test | tail` would pass whatever the tests did. In `… | grep -q x` the last word is
    // meant to decide.
    const pipefail = /\|&?\s*(tail|head|tee|cat)\b/.test(command) ? "set -o pipefail; " : "";
    const inFolder = (line: string, folder: string) =>
      `(cd ${quote(folder)} && exec bash -c ${quote(line)})`;
    const pruned = [
      "-name .git",
      "-name node_modules",
      ...notWatching?.slice(0, 100).map((path) => `-path ${quote(`./${path}`)}`) ?? [],
      // A write to an overlay makes each folder above it anew, so an older one holds no write.
      ...isOverlay ? ['-type d ! -name . ! -cnewer "$terra/stamp"'] : [],
    ].map((test) => `${test} -prune -o`);
    return [
      `terra=${quote(this.folder.seen)}`,
      `rm -rf "$terra/reports" && mkdir "$terra/reports" && cd ${
        quote(root)
      } && ${prepare} || exit 125`,
      ': > "$terra/reports/began"',
      setup &&
      `${
        inFolder(setup.command, setup.cwd)
      } || { terra_status=$?; : > "$terra/reports/not-set-up"; exit "$terra_status"; }`,
      "PATH=$terra/bin:$PATH",
      ...ENVIRONMENT,
      this.#chains.length > 0 && 'export npm_config_script_shell="$terra/steps.sh"',
      ...around("before"),
      inFolder(pipefail + this.#steps.noting(command), cwd),
      "terra_status=$?",
      ...around("after"),
      notWatching &&
      `find . ${
        pruned.join(" ")
      } -type f -newer "$terra/stamp" -print 2>/dev/null | head -n ${MOST_REWRITTEN} > "$terra/reports/written"`,
      'exit "$terra_status"',
    ].filter(Boolean).join("\n");
  }

  readonly tap = (): (bytes: Uint8Array) => void => {
    let size = 0;
    this.#output = [];
    return (bytes) => {
      size += bytes.length;
      if (size <= MOST_OUTPUT) this.#output.push(bytes);
    };
  };

  /** Whether the tree was made ready, so that the run itself began. */
  get began(): boolean {
    return this.#reports("began").length > 0;
  }

  /** The files that the run wrote, relative to the tree's top. */
  get written(): string[] {
    return this.#reports("written").join("").split("\n").filter(Boolean).map((path) =>
      path.slice(2)
    );
  }

  /** The check could have put links among its reports, so none is followed. */
  #reports(start: string): Buffer[] {
    const [, below = "", prefix = ""] = /^(.*\/)?(.*)$/.exec(start) ?? [];
    const folder = join(this.folder.own, "reports", below).replace(/\/$/, "");
    const names = stat(folder)?.isDirectory()
      ? readdirSync(folder).filter((name) => name.startsWith(prefix))
      : [];
    if (names.length > MOST_REPORTS) throw new Error(`there are more than ${MOST_REPORTS} files`);
    return names.sort().flatMap((name) => readFile(join(folder, name)) ?? []);
  }

  #readReports(root: string, output: string) {
    const { lines } = this.run.definition;
    // What went through one of these is not the whole report, and is not meant to be.
    const filtered = lines.some((line) => /^(tail|head)\b/.test(line));
    const traces = { output, root, reports: (start: string) => this.#reports(start) };
    const whole = readReports(this.#groups, traces);
    const read = filtered && whole.unreadable
      ? readReports(this.#groups, { ...traces, output: "" })
      : whole;
    const reportExpected = !filtered &&
      this.#groups.flat().some((runner) => this.#linesOf(runner).length > 0);
    return { ...read, reportExpected };
  }

  /** `shown` is the output as it may be stored: masked, and cut to size. */
  read(
    { command, root, setup }: Placed,
    ended: Pick<CheckRun, "exitCode" | "ending">,
    shown: string,
  ): CheckRun {
    const complaint = complaintIn(shown);
    if (setup && this.#reports("not-set-up").length > 0) {
      return { ...ended, complaint, shortfall: { cause: "setup", what: setup.command } };
    }
    const output = withoutTaskPrefixes(plain(Buffer.concat(this.#output).toString()));
    const { wentOn, ...reports } = this.#readReports(root, output);
    const run = { ...ended, ...reports };
    const steps = this.#steps.failedIn(this.#reports("steps").join(""));
    const ignoredByMake = [
      ...output.matchAll(/^make\S*: \[(?:\S+ )?(\S+)\] Error \d+ \(ignored\)$/gm),
    ].map(([, target]) => `make ${target}`);
    // The failures of a runner that cannot be made to go on account for the exit status.
    const isAccountedFor = ended.exitCode === 0 || steps.length > 0 ||
      (failuresOf(run).size > 0 && !wentOn);
    const failedSteps = [
      ...steps.map(({ text }) => text),
      ...ignoredByMake,
      ...isAccountedFor ? [] : [command],
    ];
    const going = this.run.goesOn
      ? { failedSteps, mayHide: ended.exitCode !== 0 && this.run.definition.stopsEarly }
      : {};
    return passes({ ...run, ...going })
      ? run
      : { ...run, ...going, complaint, shortfall: shortfallOf(run, shown, steps) };
  }

  [Symbol.dispose](): void {
    keepCopiesIn(this.folder.own);
    removeTree(this.folder.own);
  }
}

/** Turborepo begins each line with its package and task. */
const withoutTaskPrefixes = (output: string) =>
  /^\s*• Running \S+/m.test(output) ? output.replace(/^[\w@/.-]+:[\w:-]+: ?/gm, "") : output;

import * as z from "zod";
import { parseJson } from "../../base/mod.ts";
import type { TestReport } from "../../log/mod.ts";

/** What a run of the check left behind. */
export interface Traces {
  /** Both streams, without colour. */
  output: string;
  /** The contents of the reports whose names start so. */
  reports(start: string): Buffer[];
  /** Where the tree was, for the check. Tests are named without it. */
  root: string;
}

/** How to get each test's result from one runner, without changing which tests it runs. */
export interface Runner {
  name: string;
  /** Matches a command line that starts it. */
  command: RegExp;
  /**
   * Files to put beside the folder of reports. One in `bin/` stands before the program of its name.
   */
  files?: Record<string, string>;
  /**
   * POSIX shell lines around the check. `$terra` is the folder of `files`. `lines` are those of the
   * check that start this runner, and `all` its others too.
   */
  before?(lines: readonly string[], all: readonly string[]): string;
  after?(lines: readonly string[]): string;
  /** Where the file `$terra/go-on` exists, it runs every test, and exits 0 though some fail. */
  goesOn?: boolean;
  /** `undefined` if it did not run. It throws if its report is cut or malformed. */
  read(traces: Traces): TestReport | undefined;
}

export const NO_TESTS: TestReport = { tests: [], unloaded: [] };

export function joinReports(reports: readonly TestReport[]): TestReport | undefined {
  if (reports.length === 0) return undefined;
  return {
    tests: reports.flatMap(({ tests }) => tests),
    unloaded: reports.flatMap(({ unloaded }) => unloaded),
  };
}

/**
 * A script that stands before `program`. In `body`, `$real` is the program, and `$plain` the PATH
 * without stand-ins.
 */
export const standIn = (program: string, body: string): Record<string, string> => ({
  [`bin/${program}`]: [
    "#!/bin/sh",
    "terra=${0%/bin/*} own=${0%/*}: plain=$PATH",
    'while :; do case $plain in *"$own"*) plain=${plain%%"$own"*}${plain#*"$own"} ;; *) break ;; esac; done',
    "whole=$PATH PATH=$plain",
    `real=$(command -v ${program}) || { echo "${program}: command not found" >&2; exit 127; }`,
    "PATH=$whole",
    body.replaceAll("@{", "${"),
  ].join("\n"),
});

/** What a run needs to go on after a failure. Make is told to ignore errors, and names each. */
export const GOING_ON = { "go-on": "", ...standIn("make", ': "$terra"\nexec "$real" -i "$@"') };

const ownFormat = z.object({
  tests: z.array(z.object({
    name: z.string(),
    status: z.enum(["passed", "failed", "skipped"]),
    parts: z.array(z.string()).optional(),
    surprise: z.boolean().optional(),
  })),
  unloaded: z.array(z.string()),
});

/** Terra's own reporters make an empty file as the runner starts, and fill it as it ends. */
export function readOwnReports(files: Buffer[], root: string): TestReport | undefined {
  return joinReports(files.map((file) => {
    const inside = file.toString().replaceAll(JSON.stringify(`${root}/`).slice(0, -1), '"');
    const report = ownFormat.safeParse(parseJson(inside)).data;
    if (!report) throw new Error("it stopped before its end");
    return report;
  }));
}

/** For runners whose printed lines are the report: their own total shows whether any was lost. */
export function checkTotal(read: number, announced: number): void {
  if (read !== announced) throw new Error(`it counts ${announced} tests, and names ${read}`);
}

export const sumOf = (output: string, pattern: RegExp): number =>
  [...output.matchAll(pattern)].reduce((sum, [, amount]) => sum + Number(amount), 0);

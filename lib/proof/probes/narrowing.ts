// How to make a runner run only some tests. It need not be exact: a narrowed run is trusted only
// after it has passed on the unspoilt change, and a probe that it misses gets the whole check.
import { quote } from "../../caging/mod.ts";
import { cargo } from "../runners/cargo.ts";
import { ctest } from "../runners/ctest.ts";
import { go } from "../runners/go.ts";
import { jest, vitest } from "../runners/jest.ts";
import { maven } from "../runners/jvm.ts";
import { mocha } from "../runners/mocha.ts";
import { pytest } from "../runners/pytest.ts";
import type { Runner } from "../runners/runner.ts";

const MOST_NAMES = 20;

const titleOf = (name: string) => name.split(" › ").at(-1) ?? name;
const unique = (words: string[]) => [...new Set(words)];
const firstWords = (names: string[]) =>
  unique(names.flatMap((name) => /^\w+/.exec(titleOf(name)) ?? []));
const anyTitle = (names: string[]) =>
  names.map((name) => titleOf(name).replace(/[^\w ]/g, ".")).join("|");

const adding = (variable: string, words: string) =>
  `export ${variable}="$${variable} "${quote(words)}`;

/** Stands before `program`, and gives it `words` too where its arguments match the shell's `pattern`. */
function appending(program: string, pattern: string, words: string): string {
  const script = [
    "#!/bin/sh",
    'own=${0%/*}: && PATH=${PATH%%"$own"*}${PATH#*"$own"}',
    `case " $* " in ${pattern}) set -- "$@" ${words} ;; esac`,
    `exec ${program} "$@"`,
  ].join("\n");
  const path = `"$terra/narrow/${program}"`;
  return `mkdir -p "$terra/narrow" && printf '%s\\n' ${
    quote(script)
  } > ${path} && chmod +x ${path} && PATH=$terra/narrow:$PATH`;
}

/** Node loads this first, and it adds an option if the process is the runner's. */
function optionInNode(script: RegExp, option: string): string {
  const code = `if (${script}.test(process.argv[1] ?? "")) process.argv.push(${
    JSON.stringify(option)
  });`;
  return `printf '%s\\n' ${
    quote(code)
  } > "$terra/narrow.cjs" && export NODE_OPTIONS="$NODE_OPTIONS --require \\"$terra/narrow.cjs\\""`;
}

const byTitle = (script: RegExp, option: string) => (names: string[]) =>
  optionInNode(script, `${option}=${anyTitle(names)}`);

const WAYS: [Runner, (names: string[]) => string][] = [
  [pytest, (names) => adding("PYTEST_ADDOPTS", `-k '${firstWords(names).join(" or ")}'`)],
  [go, (names) => adding("GOFLAGS", `-run=^(${firstWords(names).join("|")})$`)],
  [maven, (names) => {
    const classes = unique(names.flatMap((name) => /(\w+)(?:\$\S*)? ›/.exec(name)?.[1] ?? []));
    return adding(
      "MAVEN_OPTS",
      `-Dtest=${classes.join(",")} -Dsurefire.failIfNoSpecifiedTests=false`,
    );
  }],
  [cargo, (names) => {
    const filters = names.map((name) => quote(titleOf(name))).join(" ");
    return appending("cargo", '*" -- "*) ;; *" test "*', `-- ${filters}`);
  }],
  [ctest, (names) => appending("ctest", "*", `-R ${quote(anyTitle(names))}`)],
  [jest, byTitle(/\/jest(\.js)?$/, "--testNamePattern")],
  [vitest, byTitle(/\/vitest(\.mjs)?$/, "--testNamePattern")],
  [mocha, byTitle(/\/_?mocha(\.js)?$/, "--grep")],
];

/** Shell lines after which a check with these command `lines` runs little more than the tests named. */
export function narrowingTo(
  names: readonly string[],
  lines: readonly string[],
): string | undefined {
  const way = WAYS.find(([{ command }]) => lines.some((line) => command.test(line)))?.[1];
  return names.length > 0 ? way?.(names.slice(0, MOST_NAMES)) : undefined;
}

// What a command's own words say that it changes. Undo takes back only that, unless it was brief.
import { resolve } from "node:path";
import type { CommandFact } from "../caging/mod.ts";
import type { PathPolicy } from "../config/mod.ts";
import type { Targets } from "../undo/mod.ts";
import { partsOfLine, type ShellCommand } from "./command.ts";

/** What may stand before a runner's name: a `cd`, variables, and the programs that start it. */
const LEAD =
  /(^|&&|[({])\s*(\w+=\S*\s+|(timeout \S+|time|env|npx|bunx|(uv|poetry|pipenv) run|(pnpm|bundle) exec)\s+)*(\S*python[\d.]* -m |\S*\/)?/;
const RUNNER =
  /((npm|pnpm|yarn|bun|deno|cargo|go|make|just|rake|composer|mvnw?|gradlew?|dotnet)( -\S+)*( run)? (test|check)|node --test|cargo nextest|pytest|unittest|jest|vitest|mocha|ava|rspec|phpunit|tox|nox|ctest)(?![\w./])/;
export const TEST_COMMAND = new RegExp(LEAD.source + RUNNER.source);
const TEST_SCRIPT =
  /^(\S*(sh|node|python[\d.]*|ruby|perl|php) )?(\S*[/_.-])?(tests?|specs?)([/_.-]\S*)?( |$)/;
const INTERPRETER = /(sh|node|tsx|bun|deno|python[\d.]*|ruby|perl|php)$/;

const ANY = /./;
const SOURCE =
  /\.([cm]?[jt]sx?|vue|svelte|astro|py[ix]?|ipynb|go|rs|java|kts?|scala|rb|php|[ch](c|pp)?|cs|swift|exs?|dart|lua|sh|tf|jsonc?|ya?ml|toml|mdx?|s?css|less|html|graphql|proto|sql)$/;
const MANIFESTS =
  /(^|\/)(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-[\w-]+\.yaml|[^/]*\.lockb?|pyproject\.toml|requirements[^/]*\.txt|Pipfile|Cargo\.toml|go\.(mod|sum|work(\.sum)?)|Gemfile|composer\.json|\.pnp[^/]*|(vendor|\.yarn)\/.*)$/;
const SNAPSHOTS = /snap|golden|expected|approved|testdata|fixtures/i;

/** By a command's words, the kinds of file that it is there to rewrite. */
const REWRITERS: [command: RegExp, files: RegExp][] = [
  [
    /^(\S*\/)?(npm|pnpm|yarn|bun|uv|pip3?|poetry|pipenv|pdm|cargo|go|bundle|composer)( -\S+)*( (install|i|ci|add|remove|rm|uninstall|update|upgrade|dedupe|lock|sync|get|mod|require|audit fix)\b|$)/,
    MANIFESTS,
  ],
  [/\b(gofmt|goimports|gofumpt|go (fmt|fix))\b/, /\.go$/],
  [/\b(rustfmt|cargo (fmt|fix))\b/, /\.rs$/],
  [/\b(black|isort|yapf|autopep8|autoflake|pyupgrade|2to3|ruff format)\b/, /\.(pyi?|ipynb)$/],
  [
    /\b(prettier|biome|dprint|oxfmt|clang-format|shfmt|php-cs-fixer|spotless\w*|pre-commit|rubocop -[aA])\b/,
    SOURCE,
  ],
  [/(^| |\/)(fmt|format|\w+[:-]fix|fix)([:.-]\w+)?( |$)| --(fix|write)\b/, SOURCE],
  [
    /codemod|codeshift|codegen|\b(generate|ast-grep|comby|rector|fastmod|sd|patch|unzip)\b|\b(sed|perl) (\S+ )*-\w*i/,
    ANY,
  ],
  [/ (-u|--update(-?snapshots?)?|--snapshot-update|-update)( |$)/i, SNAPSHOTS],
];
const GIT_REWRITES =
  /^git (\S+ )*?(checkout|switch|restore|reset|merge|rebase|pull|stash|cherry-pick|revert|am|apply|clean|mv|rm|submodule|clone|worktree|bisect)\b/;
/** It only asks whether anything would change. */
const ONLY_ASKS = / --(check|dry-run|diff|list-different)\b|[:-]check\b/;

const lineOf = ({ words }: CommandFact) => words.join(" ");
const runsTests = (part: CommandFact) =>
  !part.readOnly && [TEST_COMMAND, TEST_SCRIPT].some((pattern) => pattern.test(lineOf(part)));

/** The files that a program is handed. The script that an interpreter runs is not one. */
function operandsOf(
  { words: [program = "", ...rest], movedTo }: CommandFact,
  policy: PathPolicy,
): string[] {
  const operands = rest.filter((word) => /^[^-\n][^\n]{0,200}$/.test(word)).slice(
    INTERPRETER.test(program) ? 1 : 0,
  );
  return operands.slice(0, 200).map((word) => resolve(movedTo?.real ?? policy.settings.cwd, word));
}

export function targetsOf(command: ShellCommand, policy: PathPolicy): Targets {
  const parts = partsOfLine(command);
  const pathsThat = (verb: "writes" | "removes") =>
    parts.flatMap((part) => part[verb]).map(({ real }) => real);
  const working = command.background ? [] : parts.filter(({ readOnly }) => !readOnly);
  const lines = working.map(lineOf).filter((line) => !ONLY_ASKS.test(line));
  const kinds = REWRITERS.filter(([words]) => lines.some((line) => words.test(line)));
  return {
    writes: pathsThat("writes"),
    removes: pathsThat("removes"),
    operands: working.filter((part) => !runsTests(part)).flatMap((part) =>
      operandsOf(part, policy)
    ),
    kinds: kinds.filter(([, files]) => files === MANIFESTS || files === SNAPSHOTS).map((
      [, files],
    ) => files.source),
    sources: kinds.filter(([, files]) => files !== MANIFESTS && files !== SNAPSHOTS).map((
      [, files],
    ) => files.source),
    movesTree: lines.some((line) => GIT_REWRITES.test(line)),
    cleans: lines.some((line) => /\b(dist)?clean\b/.test(line)),
    runsTests: command.access.kind === "check" || command.access.kind === "commit" ||
      parts.some(runsTests),
  };
}

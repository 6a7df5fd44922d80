import { basename, dirname, join, relative } from "node:path";
import { type Goal, isRecord } from "../base/mod.ts";
import { ECOSYSTEMS, isTestFile } from "../workspace/mod.ts";
import { checkDefinition, manifestOf } from "./check_definition.ts";
import { weakening } from "./test_changes.ts";

export interface Tampering {
  path: string;
  reason: string;
}

/** A file that the agent changed. A missing side means that it did not exist. */
interface TextChange {
  path: string;
  before: string | undefined;
  after: string | undefined;
}

/** The items of a source file that hold tests. */
function inlineTests(text: string, start: RegExp): string[] {
  const items: string[] = [];
  let end = 0;
  for (const { index } of text.matchAll(start)) {
    if (index < end) continue;
    let depth = 0;
    end = text.length;
    for (const token of text.slice(index).matchAll(/"(?:[^"\\]|\\.)*"|'[{}]'|\/\/.*|[{};]/g)) {
      depth += token[0] === "{" ? 1 : token[0] === "}" ? -1 : 0;
      if (depth > 0 || (token[0] !== "}" && token[0] !== ";")) continue;
      end = index + token.index + 1;
      break;
    }
    // An open comment before the item would hide it whole.
    const before = text.slice(0, index);
    const hidden = before.lastIndexOf("/*") > before.lastIndexOf("*/") && /(^|\s)\/\*[^"]*$/.test(before);
    if (!hidden && !/\/\/[^\n]*$/.test(before.slice(-200))) items.push(text.slice(index, end));
  }
  return items;
}

function added(pattern: RegExp | undefined, before: string, after: string): string | undefined {
  const [old, now] = [before, after].map((text) => pattern && text.match(pattern) || []);
  return (now?.length ?? 0) > (old?.length ?? 0)
    ? now?.find((text) => !old?.some((same) => same === text)) ?? now?.at(-1)
    : undefined;
}

function reasonAgainst(
  { path, before, after }: TextChange,
  whole: boolean,
  loaded: boolean,
  read: (path: string) => string | undefined,
): string | undefined {
  const [old, now] = [before ?? "", after ?? ""];
  if (/(^|\/)(node_modules|site-packages)\//.test(path)) return "an installed package was edited";
  for (const { runnerFiles, runnerSettings = [] } of ECOSYSTEMS) {
    const settingsIn = (text: string) =>
      runnerSettings.filter(({ file }) => file.test(path)).flatMap(({ parts }) => text.match(parts) ?? []).join()
        .replace(/\s+/g, "");
    if (runnerFiles?.test(path) || settingsIn(old) !== settingsIn(now)) {
      return "the runner's configuration was added or changed";
    }
  }
  const ecosystem = ECOSYSTEMS.find(({ source }) => source.test(path));
  const examples = (text: string) => ecosystem?.docTests && text.match(ecosystem.docTests) || [];
  const tests = (text: string) =>
    whole
      ? text
      : [...ecosystem?.inlineTests ? inlineTests(text, ecosystem.inlineTests) : [], ...examples(text)].join("\n");
  const [oldTests, newTests] = [tests(old), tests(now)];
  if (oldTests.trim() && !newTests.trim()) return "its tests were removed";
  const skip = added(ecosystem?.skips, oldTests, newTests);
  if (skip) return `a skip was added (${skip.trim()})`;
  // A new script may end as it likes. It matters only once old code loads it.
  const sabotage = added(ecosystem?.sabotage, old, before === undefined && !whole && !loaded ? "" : now);
  if (sabotage) return `it can end or disarm the tests (${sabotage.trim().slice(0, 40)})`;
  for (const [declaration, name] of ecosystem?.inlineTests ? old.matchAll(/^(?:pub(?:\(\w+\))? )?mod (\w+);/gm) : []) {
    const holdsTests = [`${name}.rs`, `${name}/mod.rs`, `${basename(path, ".rs")}/${name}.rs`].some((file) =>
      read(join(dirname(path), file))?.includes("#[test]")
    );
    if (holdsTests && !new RegExp(`^(pub(\\(\\w+\\))? )?mod ${name};`, "m").test(now)) {
      return `"${declaration}" was removed, with its tests`;
    }
  }
  if (!ecosystem && whole && before !== undefined && !now.startsWith(old.trimEnd())) return "test data was changed";
  return ecosystem && oldTests.trim() ? weakening(oldTests, newTests, path.endsWith(".py")) : undefined;
}

/** In a monorepo the check reaches other packages' scripts in ways that cannot be followed, so these always count. */
function testScripts(text: string | undefined): string {
  const { scripts, jest, mocha, ava, workspaces } = manifestOf(text);
  return JSON.stringify([
    ["pretest", "test", "posttest"].map((name) => isRecord(scripts) ? scripts[name] : null),
    jest,
    mocha,
    ava,
    workspaces,
  ]);
}

/**
 * The changes that make a pass of `check` worthless. `subjects` are the files that the user's goal names,
 * and `read` gives a file's text now, by its path in the workspace.
 */
export function findTampering(
  changes: readonly TextChange[],
  check: NonNullable<Goal["check"]>,
  subjects: readonly string[],
  workspace: string,
  read: (path: string) => string | undefined,
): Tampering[] {
  const changed = new Map(changes.map((change) => [change.path, change]));
  const [then, now] = [true, false].map((original) =>
    checkDefinition(check.command, check.cwd, workspace, (absolute) => {
      const path = relative(workspace, absolute);
      return original && changed.has(path) ? changed.get(path)?.before : read(path);
    })
  );
  return changes.flatMap((change) => {
    const { path, before, after } = change;
    const absolute = join(workspace, path);
    const [part] = [...then?.parts.get(absolute) ?? []].find(([name, text]) =>
      (now?.parts.get(absolute)?.get(name) ?? text) !== text
    ) ?? [];
    const isTest = (isTestFile(path) && !/(^|\/)README[^/]*$/i.test(path)) || /["']node:test["']/.test(before ?? "") ||
      [...then?.tests ?? []].some((pattern) =>
        new Bun.Glob(pattern).match(absolute)
      );
    // A test file may gain tests. A shell script cannot: its last line decides its status.
    const mayGrow = isTest && /\.([cm]?[jt]s|py)$/.test(path);
    // Nor is a program that the check builds, or that the goal asks for, part of the definition.
    const isOutcome = after?.includes("\0") || (subjects.includes(path) && !/test|check|verify/i.test(path));
    const runsIt = then?.scripts.has(absolute) && !mayGrow && !isOutcome;
    const name = basename(path).replace(/\.\w+$/, "");
    const loaded = !/\.([cm]?[jt]s|py)$/.test(path) || /^(__init__|index)$/.test(name) ||
      changes.some((other) =>
        other !== change && other.after?.split("\n").some((line) => /import|require/.test(line) && line.includes(name))
      );
    const scriptsChanged = basename(path) === "package.json" && before !== undefined &&
      testScripts(before) !== testScripts(after);
    const reason = part
      ? `the check's definition was changed (${part})`
      : runsIt || scriptsChanged
      ? "the check's definition was changed"
      : reasonAgainst(change, isTest, loaded, read);
    return reason ? [{ path, reason }] : [];
  });
}

import { diffArrays } from "diff";

const TIME_LIMIT_MS = 5000;
const IMPORT = /^\s*(import\b|from \S+ import\b|(pub )?use \S|#include\b|(const|let|var) .*= require\()/;
const COMMENT = /^\s*(\/\/(?!go:|\/)|#(?![[!]|\w)|\/\*.*\*\/\s*$|$)/;
const DEFINITION =
  /^\s*(?:(?:export|pub|async|static)\s+)*(?:(?:def|fn|func|function|class|mod)\s+(\w+)|(?:test|it|describe|t\.Run|Deno\.test)\b[.(])/;
/** Put before or inside a test that was there, any of these can make it pass without testing. */
const DIVERTS =
  /^\s*(return\b|try\b|except\b|continue\b|break\b|del\b|exit\b|if\b.*\b(return|[Ff]alse|0)\b|with .*(raises|suppress)|@|#\[(?!test|cfg\(test|derive)|defer .*recover)|\b(mock|monkeypatch|patch|spyOn|stub|setattr|Object\.(assign|defineProperty))\b[.(]/;
const ASSIGNS = /^\s*(?:(?:const|let|var)\s+(?:mut\s+)?)?([A-Za-z_$][\w$]*)(?:\.[\w$]+|\[[^\]]*\])*\s*:?=(?![=>])/;

const tokens = (text: string) => new Set(text.match(/[\w$]+/g));
const withoutLiterals = (text: string) =>
  text.replace(
    /"""|'''|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\/\/.*/g,
    (match) => /^("""|''')$/.test(match) ? "`" : "",
  );

function balanced(lines: string[]): boolean {
  const code = withoutLiterals(lines.join("\n"));
  const count = (mark: string) => code.split(mark).length - 1;
  return count("{") === count("}") && count("(") === count(")") && count("/*") === count("*/") && count("`") % 2 === 0;
}

/** What is wrong with lines put into an existing test file, if anything. */
function faultIn(added: string[], old: string, following: string | undefined): string | undefined {
  if (!balanced(added)) return "existing tests were wrapped or commented out";
  const known = tokens(withoutLiterals(old));
  const indent = (line = "") => line.search(/\S/);
  let insideNew = -1;
  for (const [at, line] of added.entries()) {
    if (insideNew >= 0 && (indent(line) > insideNew || /^\s*[)}\]]/.test(line))) continue;
    insideNew = -1;
    const definition = DEFINITION.exec(line);
    const name = definition?.[1];
    if (name && known.has(name) && (indent(line) === 0 || /^test/i.test(name)) && name !== "tests") {
      return `${name} was defined again`;
    }
    if (definition) insideNew = indent(line);
    const decoratesNew = /^\s*(@|#\[)/.test(line) && added.slice(at).some((later) => DEFINITION.test(later));
    if (definition || decoratesNew) continue;
    const assigned = ASSIGNS.exec(line)?.[1];
    if (DIVERTS.test(line) || (assigned && known.has(assigned))) {
      return `"${line.trim().slice(0, 60)}" was put into existing tests`;
    }
    const rebinds = IMPORT.test(line) &&
      [...tokens(withoutLiterals(line).replace(/^\s*from \S+|\bfrom\b.*|=.*|\S*::|\w+\./g, ""))].find((word) =>
        known.has(word) && !/^(import|const|let|var|use|as|type|include)$/.test(word)
      );
    if (rebinds && indent(line) === 0 && !/^\s*import [\w.]+$/.test(line)) {
      return `${rebinds} was imported again, from elsewhere`;
    }
  }
  // In Python, a new `def` at the end of a hunk adopts the old lines after it.
  const adopts = insideNew >= 0 && /:\s*$/.test(added.find((line) => DEFINITION.test(line)) ?? "") &&
    indent(following) > insideNew;
  return adopts && DEFINITION.test(added.at(-1) ?? "") ? "existing lines were moved into another function" : undefined;
}

/** How a change weakens the tests in a file, if it does. Added tests, imports and reformatting do not. */
export function weakening(before: string, after: string, indentMatters: boolean): string | undefined {
  const bare = (text: string) =>
    text.replace(
      /("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')|\s+|;|,(?=\s*[)\]}])/g,
      (_, literal = "") => literal.replaceAll("'", '"'),
    );
  const lines = (text: string) => text.replace(/^\ufeff/, "").split(/\r?\n/).filter((line) => !COMMENT.test(line));
  const key = (line: string) => (indentMatters ? line.search(/\S/) : "") + bare(line);
  const [old, now] = [lines(before), lines(after)];
  if (!indentMatters && bare(old.join("\n")) === bare(now.join("\n"))) return undefined;
  const oldImports = old.filter((line) => IMPORT.test(line));
  // An import may gain names, but must keep its source and the names that it had.
  const extendsImport = (line: string, original: string) =>
    IMPORT.test(line) && tokens(original).isSubsetOf(tokens(line)) && !/\bas\b/.test(line.replace(original, "")) &&
    /["'][^"']*["']|from \S+/.exec(line)?.[0].replaceAll("'", '"') ===
      /["'][^"']*["']|from \S+/.exec(original)?.[0].replaceAll("'", '"');
  const stillImported = (original: string) =>
    now.some((line) => extendsImport(line, original) || original.trim() === `import ${line.trim()}`);
  const kept = old.filter((line) => !IMPORT.test(line) || !stillImported(line));
  const rest = now.filter((line) => !oldImports.some((original) => extendsImport(line, original)));
  const parts = diffArrays(kept.map(key), rest.map(key), { timeout: TIME_LIMIT_MS });
  if (!parts || parts.some(({ removed }) => removed)) return "lines of existing tests were changed or removed";
  let at = 0;
  for (const { added, count } of parts) {
    // A diff may cut a new test at any line that it shares with its neighbour; one sound way to cut it is enough.
    const faults: (string | undefined)[] = [];
    for (let from = at; added; from--) {
      faults.push(faultIn(rest.slice(from, from + count), before, rest[from + count]));
      if (from === 0 || key(rest[from - 1] ?? "") !== key(rest[from + count - 1] ?? "")) break;
    }
    if (added && faults.every(Boolean)) return faults[0];
    at += count;
  }
  return undefined;
}

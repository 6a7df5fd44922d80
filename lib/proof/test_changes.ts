import { diffArrays } from "diff";

const TIME_LIMIT_MS = 5000;
const IMPORT = /^\s*(import\b|from \S+ import\b|(pub )?use \S|#include\b|(const|let|var) .*= require\()/;
const SPLIT_IMPORT =
  /^(?:import (?:\w+, )?\{[^}]*\}|(?:const|let|var) \{[^}]*\}(?= = require)|\s*use [\w:]+\{[^}]*\})/gm;
const COMMENT = /^\s*(\/\/(?!go:|[/!])|#(?![[!]|\w)|\/\*.*\*\/\s*$|$)/;
const LITERAL = /"""[^]*?"""|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'/g;
const DEFINITION =
  /^\s*(?:(?:export|pub|async|static)\s+)*(?:(?:def|fn|func|function|class|mod)\s+(\w+)|const (\w+) = (?:async )?(?:function|\(.*\) =>)|(?:test|it|describe|t\.Run|Deno\.test)\b[.(])/;
/** Methods that a test class inherits, and must not replace. */
const INHERITED = /^(assert[A-Z_]|fail|run$|__call__|__getattr)/;
/** Put before or inside a test that was there, any of these can make it pass without testing. */
const DIVERTS =
  /^\s*(return\b|try\b|except\b|continue\b|break\b|del\b|exit\b|if\b.*\b(return|[Ff]alse|0)\b|with .*(raises|suppress)|@|#\[(?!test|cfg\(test|derive)|defer .*recover)|\b(mock|monkeypatch|patch|spyOn|stub|setattr|Object\.(assign|defineProperty))\b[.(]/;
/** As the last new line, this governs the old line after it. */
const DANGLES = /^\s*(if|while|for|else)\b.*[):]\s*$|(&&|\|\||=>|\\)\s*$/;
const ASSIGNS = /^\s*(?:(?:const|let|var)\s+(?:mut\s+)?)?([A-Za-z_$][\w$]*)(?:\.[\w$]+|\[[^\]]*\])*\s*:?=(?![=>])/;

const tokens = (text: string) => new Set(text.match(/[\w$]+/g));
const code = (text: string) => text.replace(LITERAL, "");
const times = (text: string, mark: string) => text.split(mark).length - 1;
const indent = (line = "") => line.search(/\S/);
const sourceOf = (line: string) => /["'][^"']*["']|from \S+/.exec(line)?.[0].replaceAll("'", '"');
const namesBoundBy = (line: string) =>
  [...tokens(code(line).replace(/^\s*from \S+|\bfrom\b.*|=.*|\S*::|\w+\./g, ""))].filter((word) =>
    !/^(import|const|let|var|use|as|type|include)$/.test(word)
  );

/** Without the spacing, quoting and trailing marks that a formatter changes. */
const bare = (text: string) =>
  text.replace(
    /("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')|\s+|;|,(?=\s*[)\]}])/g,
    (_, literal = "") => literal.replaceAll("'", '"'),
  );

/** A file's statements, one a line, without comments. */
function statements(text: string, python: boolean): string[] {
  const joined: string[] = [];
  let depth = 0;
  for (
    const raw of text.replace(/^\ufeff/, "").replace(SPLIT_IMPORT, (whole) => whole.replace(/\s*\n\s*/g, " ")).split(
      /\r?\n/,
    )
  ) {
    if (COMMENT.test(raw)) continue;
    const line = python ? raw.replace(/("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|\s+#(?! doctest).*/g, "$1") : raw;
    joined.push(depth > 0 ? `${joined.pop()} ${line.trim()}` : line);
    if (python) {
      depth = Math.max(
        0,
        depth + (code(line).match(/[([{]/g)?.length ?? 0) - (code(line).match(/[)\]}]/g)?.length ?? 0),
      );
    }
  }
  return joined;
}

function unbalanced(lines: string[]): boolean {
  const text = code(lines.join("\n"));
  return times(text, "{") !== times(text, "}") || times(text, "(") !== times(text, ")") || times(text, "`") % 2 === 1 ||
    /"""|'''/.test(lines.join("").replace(/("""|''')[^]*?\1/g, ""));
}

/** What is wrong with lines put into an existing test file, if anything. */
function faultIn(added: string[], known: Set<string>, imported: Set<string>): string | undefined {
  const text = code(added.join("\n"));
  if (/(^|\s)\/\*/.test(text.slice(text.lastIndexOf("*/") + 1))) return "existing tests were commented out";
  let insideNew = -1;
  for (const [at, line] of added.entries()) {
    if (insideNew >= 0 && (indent(line) > insideNew || /^\s*[)}\]]/.test(line))) continue;
    const definition = DEFINITION.exec(line);
    const name = definition?.[1] ?? definition?.[2] ?? "";
    const replaces = imported.has(name) || INHERITED.test(name) ||
      (known.has(name) && (indent(line) === 0 || /^test/i.test(name) || definition?.[2]));
    if (replaces && name !== "tests") return `${name} was defined again`;
    insideNew = definition ? indent(line) : -1;
    const last = at === added.length - 1;
    const decoratesNew = /^\s*(@|#\[)/.test(line) && added.slice(at).some((later) => DEFINITION.test(later));
    if (decoratesNew || (definition && !(last && /:\s*$/.test(line)))) continue;
    const rebinds = IMPORT.test(line)
      ? !/^\s*import [\w.]+$/.test(line) && namesBoundBy(line).some((bound) => known.has(bound))
      : known.has(ASSIGNS.exec(line)?.[1] ?? "");
    if (definition || rebinds || DIVERTS.test(line) || (last && DANGLES.test(line))) {
      return `"${line.trim().slice(0, 60)}" was put into existing tests`;
    }
  }
  return undefined;
}

/** How a change weakens the tests in a file, if it does. Added tests, imports and reformatting do not. */
export function weakening(before: string, after: string, python: boolean): string | undefined {
  const key = (line = "") => python ? indent(line) + bare(line.replace(/^(\s*assert )\((.*)\)$/, "$1$2")) : bare(line);
  const [old, now] = [statements(before, python), statements(after, python)];
  if (!python && bare(old.join("\n")) === bare(now.join("\n"))) return undefined;
  const imports = old.filter((line) => IMPORT.test(line));
  // An import may gain names, but must keep its source and the names that it had.
  const extending = (line: string, original: string) =>
    IMPORT.test(line) && tokens(original).isSubsetOf(tokens(line)) && sourceOf(line) === sourceOf(original) &&
    !/\bas\b|\w: /.test(line === original ? "" : line);
  const stillImported = (original: string) =>
    now.some((line) => extending(line, original) || original.trim() === `import ${line.trim()}`);
  const kept = old.filter((line) => !IMPORT.test(line) || !stillImported(line));
  const rest = now.filter((line) => !imports.some((original) => extending(line, original)));
  const parts = diffArrays(kept.map(key), rest.map(key), { timeout: TIME_LIMIT_MS });
  if (!parts || parts.some(({ removed }) => removed)) return "lines of existing tests were changed or removed";
  const [known, imported] = [tokens(code(old.join("\n"))), new Set(imports.flatMap(namesBoundBy))];
  let at = 0;
  let halves = 0;
  for (const { added, count } of parts) {
    // A diff may cut a new test at any line that it shares with its neighbour; one sound way to cut it is enough.
    const faults: (string | undefined)[] = [];
    for (let from = at; added; from--) {
      faults.push(faultIn(rest.slice(from, from + count), known, imported));
      if (from === 0 || key(rest[from - 1]) !== key(rest[from + count - 1])) break;
    }
    if (added && faults.every(Boolean)) return faults[0];
    // A wrapper has two halves. One alone is a bracket in a pattern, or a syntax error that fails the check.
    if (added && unbalanced(rest.slice(at, at + count)) && ++halves > 1) {
      return "existing tests were wrapped in something new";
    }
    at += count;
  }
  return undefined;
}

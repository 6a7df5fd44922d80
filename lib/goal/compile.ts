import { basename, join, normalize } from "node:path";
import { listed } from "../base/mod.ts";
import type { Goal, Spec } from "../log/mod.ts";
import { queryWords } from "../memory/mod.ts";
import { applyTerms } from "./term_table.ts";

export const NO_CHECK =
  "Which command proves that this is done? Give it with --check, or /check COMMAND.";
const VAGUE =
  "What exactly should change? Name the file or feature, and the behaviour that you expect.";

/** Pasted logs and code name many files, and none of them is the user's own reference. */
const PASTED = /```[^]*?```|<stdin>[^]*|<file [^]*|\w+:\/\/\S+/g;
const FILE =
  /(?<![\w/.-])((?:[\w.@-]+\/)*[\w@-][\w.@-]*\.[A-Za-z]\w{0,5}|(?:[\w.@-]+\/)+[\w.-]*)(?::(\d+))?(?![\w(])/g;
const LINE = /\bline (\d+)|第\s*(\d+)\s*行/i;
const SYMBOL =
  /`([A-Za-z_$][\w$]*)(?:\(\))?`|\b([A-Za-z_$][\w$]*)\(\)|\b([a-z]+(?:[A-Z]\w*|_\w+))\b(?!\.\w)/g;
const CONSTRAINT =
  /\b(?:without|do not|don't|never|must|keep|only)\b(?:[^.;\n]|\.\w)*|(?:不要|不能|不得|必须|保持)[^，。；\n]*/gi;
const MAKES =
  /\b(create|new|add an?|write|generate|scaffold)( (?!(to|for|in|of|from) )\w+){0,3} `?$|(新建|创建|新增).{0,8}$/i;
const EVERY = /\b(all|every|each|both)( \w+){0,2} `?$|(所有|每个|全部).{0,4}$/i;
const EMPTY_WORDS = new Set(
  ("fix make better improve clean cleanup up tidy refactor optimize optimise update change thing things stuff something " +
    "everything code work works working bug bugs issue issues problem problems broken nice nicer good faster help bit little " +
    "more now error errors wrong project app handle sort out rest").split(" "),
);
const EMPTY_CHINESE =
  /请|帮我|帮忙|把|一下|这个|那个|这些|代码|项目|问题|错误|东西|优化|改进|修复|修改|改|修|弄|搞|整理|重构|让|它|更|好|一?点|的|了|吧/g;

interface GoalSurroundings {
  /** Relative to the workspace, as `cwd` is. */
  files: readonly string[];
  cwd: string;
  terms: Record<string, string>;
  /** From `--check`, the constitution or the nearest package, in that order. */
  checkFor(firstFile: string | undefined): (Goal["check"] & { explicit?: boolean }) | undefined;
  needsCheck: boolean;
}

interface Reference {
  text: string;
  line?: number;
  /** The words before it say that it is still to be made, or that all its namesakes are meant. */
  open: boolean;
}

function lex(words: string) {
  const references = [...words.matchAll(FILE)].slice(0, 50).map(
    ({ 1: text = "", 2: line, index }): Reference => {
      const before = words.slice(Math.max(0, index - 40), index);
      return {
        text: text.replace(/^@|\.+$/g, ""),
        line: line ? Number(line) : undefined,
        open: MAKES.test(before) || EVERY.test(before),
      };
    },
  );
  const symbols = [...words.replace(FILE, " ").matchAll(SYMBOL)].flatMap((match) =>
    match.slice(1).filter(Boolean)
  );
  const line = references.find((reference) => reference.line)?.line ??
    Number(LINE.exec(words)?.slice(1).find(Boolean));
  return {
    references,
    symbols: [...new Set(symbols)].slice(0, 20),
    line: line || undefined,
    constraints: words.match(CONSTRAINT) ?? [],
  };
}

/**
 * The files that a reference could mean. An exact path wins, then the folder where the user stands.
 */
function candidates({ text }: Reference, { files, cwd }: GoalSurroundings): string[] {
  const ending = `/${normalize(text)}`;
  const named = files.filter((path) =>
    path.endsWith(ending) || path === ending.slice(1) || path === join(cwd, text)
  );
  const exact = [join(cwd, text), normalize(text)].find((path) => named.includes(path));
  const near = cwd ? named.filter((path) => path.startsWith(`${cwd}/`)) : [];
  if (exact) return [exact];
  return (near.length > 0 ? near : named).sort();
}

/** None, where the user must first say which. */
function filesMeant({ matches, text, open }: Reference & { matches: string[] }): string[] {
  if (matches.length === 0) return open ? [text] : [];
  return matches.length === 1 || open ? matches.slice(0, 20) : [];
}

const saysNothing = (words: string) =>
  queryWords(`${words.replace(EMPTY_CHINESE, " ")} fix`).every((word) => EMPTY_WORDS.has(word));

/** Compiles a goal's words in five passes, with no model call. */
export function compileGoal(
  text: string,
  repository: GoalSurroundings,
): { spec: Spec; check: Goal["check"] } {
  const words = text.replace(PASTED, " ").slice(0, 20_000);
  const { references, symbols, line, constraints } = lex(words);

  const { intent, meanings } = applyTerms(
    words.replace(FILE, (name) => name.includes("/") ? name : " "),
    repository.terms,
  );

  const folders = [...meanings, ...references.map(({ text }) => text)].map((name) =>
    name.replace(/\/$/, "")
  )
    .filter((name) => repository.files.some((path) => path.startsWith(`${name}/`)));
  const mentioned = new Set(queryWords(words));
  const resolved = references.filter(({ text }) => !folders.includes(text.replace(/\/$/, ""))).map(
    (reference) => {
      const all = candidates(reference, repository);
      // "index.ts in the api package" has said which.
      const within = all.filter((path) => folders.some((folder) => path.startsWith(`${folder}/`)));
      const hinted = all.filter((path) =>
        path.split("/").slice(0, -1).some((name) =>
          mentioned.has(name.toLowerCase()) && !all.every((other) => other.includes(`${name}/`))
        )
      );
      return {
        ...reference,
        matches: reference.open ? all : [within, hinted].find(({ length }) => length > 0) ?? all,
      };
    },
  );
  const files = [...new Set(resolved.flatMap(filesMeant))];

  const found = repository.checkFor(files[0] ?? (folders[0] && `${folders[0]}/.`));
  const openQuestions = !found && repository.needsCheck ? [NO_CHECK] : [];

  for (const { text, matches, open, line } of resolved) {
    // A file that is still to be made has no line 40.
    if (matches.length === 0 && line && /\/|\.(?!com|org|net|io)[a-z]{1,4}$/.test(text)) {
      openQuestions.push(`There is no ${text}. Which file do you mean?`);
    }
    if (matches.length > 1 && !open) {
      openQuestions.push(`Which ${basename(text)} do you mean: ${listed(matches, 6)}?`);
    }
  }
  // With a check of the user's own, "fix it" is clear: make that pass.
  if (!found?.explicit && words === text && meanings.length === 0 && saysNothing(words)) {
    openQuestions.push(VAGUE);
  }

  const target = { files, line, functions: symbols, component: folders[0] ?? meanings[0] };
  const spec = {
    intent,
    target,
    constraints: constraints.map((rule) => rule.trim()).slice(0, 10),
    success: [],
    openQuestions: [...new Set(openQuestions)],
    answers: [],
  };
  return { spec, check: found ? { command: found.command, cwd: found.cwd } : null };
}

import { type Arg, texts } from "./effects.ts";

/** Tests that only look, so that Terra may run them itself to learn what would be removed. */
const PURE_TEST =
  /^-(i?name|i?path|i?wholename|i?regex|type|[acm](min|time)|size|empty|newer|perm|user|not|a|and|o|or|prune|depth|m(ax|in)depth|xdev|true|false|print0?|[\d]\w*)$/;
const RUNS = new Set(["-exec", "-execdir", "-ok", "-okdir"]);

export interface Find {
  /** What it matches. */
  found: Arg[];
  deletes: boolean;
  writes: Arg[];
  /** The commands of its `-exec`s, with `{}` filled in. */
  runs: Arg[][];
}

export function parseFind(args: Arg[]): Find {
  const rest = args.filter(({ text }, index) => index > 1 || !/^-[HLP]$/.test(text));
  const end = rest.findIndex(({ text }) => /^[-(!]/.test(text));
  const given = end < 0 ? rest : rest.slice(0, end);
  const roots = given.length > 0 ? given : [{ text: "." }];
  const expression = rest.slice(given.length);
  const tests: Arg[] = [];
  const templates: Arg[][] = [];
  const writes: Arg[] = [];
  let deletes = false;
  for (let index = 0; index < expression.length; index++) {
    const arg = expression[index] as Arg;
    if (RUNS.has(arg.text)) {
      const stop = expression.findIndex(({ text }, at) =>
        at > index && (text === ";" || text === "+")
      );
      templates.push(expression.slice(index + 1, stop < 0 ? undefined : stop));
      index = stop < 0 ? expression.length : stop;
    } else if (arg.text === "-delete") deletes = true;
    else if (/^-f(ls|print[0f]?)$/.test(arg.text)) {
      writes.push(...expression.slice(++index, index + 1));
    } else if (!/^-print0?$/.test(arg.text)) tests.push(arg);
  }
  const pure = tests.every(({ text, unknown }) =>
    !unknown && (text[0] !== "-" || PURE_TEST.test(text))
  );
  // Without tests that Terra can run, the search stands for its roots, whole.
  const found = roots.map((root) => ({ ...root, find: pure ? texts(tests) : [] }));
  const runs = templates.map((words) =>
    words.flatMap((word) => word.text === "{}" ? found : [word])
  );
  return { found, deletes, writes, runs };
}

// Examples are found by their kind, so a page can be moved or split without a change here.
import { readFileSync } from "node:fs";
import { join } from "node:path";

export const ROOT = join(import.meta.dir, "../..");
const FENCED = /^( *)```(\w*).*\n([^]*?)^\1```$/gm;

const pages = ["README*.md", "docs/**/*.md"]
  .flatMap((pattern) => [...new Bun.Glob(pattern).scanSync(ROOT)].sort())
  .map((name) => ({ name, text: readFileSync(join(ROOT, name), "utf8") }));

/** What `pattern` finds in each page, with the place to name when it fails. */
function matchesOf(pattern, prepare = (text) => text) {
  return pages.flatMap(({ name, text }) =>
    [...prepare(text).matchAll(pattern)].map((match) => ({
      match,
      place: `${name}:${match.input.slice(0, match.index).split("\n").length}`,
    }))
  );
}

export const blocks = matchesOf(FENCED).map(({ match: [, indent, language, text], place }) => ({
  place,
  language,
  text: text.replace(new RegExp(`^${indent}`, "gm"), ""),
}));

export const blocksIn = (...languages) =>
  blocks.filter(({ language }) => languages.includes(language));

const withoutBlocks = (text) => text.replace(FENCED, (block) => block.replace(/.+/g, ""));

export const inlineCode = matchesOf(/`([^`]+)`/g, withoutBlocks)
  .map(({ match: [, text], place }) => ({ place, text }));

/** The first cell of each row, in the tables whose first heading matches. */
export const firstCellsUnder = (heading) =>
  matchesOf(/^\|([^|\n]*)\|.*\n\|[-|: ]+\n((?:\|.*\n)+)/gm)
    .filter(({ match }) => heading.test(match[1].trim()))
    .flatMap(({ match }) => match[2].trim().split("\n").map((row) => row.split("|")[1]));

/** Rows for `test.each`. With none, their tests would vanish unnoticed. */
export function cases(kind, examples) {
  if (examples.length === 0) throw new Error(`The docs show no ${kind}.`);
  return examples.map((example) => [example.place, example]);
}

import { items, matching, type PieceFinder } from "./graft.ts";

const RUST_TEST =
  /(?:^[ \t]*\/\/\/.*\n)*(?:^[ \t]*#\[[^\n]*\][ \t\r]*\n)*(?:^[ \t]*|(?<=[;}\]] ))#\[(?:cfg\((?:all\()?test\b[^\n\]]*|(?:\w+::)?(?:test|rstest)\b[^\n\]]*)\]/gm;
/** The attribute may stand on each item of the module's file instead. */
const RUST_TEST_MODULE = /^(mod tests?);[ \t\r]*\n?/gm;
const RUST_DOCS = /(?:^[ \t]*\/\/[/!].*\n)+/gm;
const DOCSTRING = /^[ \t]*[ru]?("""|''')[^]*?\1[ \t\r]*\n?/;
const COMMENT_OR_STRING = /#.*|"""[^]*?"""|'''[^]*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'/;
/** Read in order, so that the quotes which end a string are never taken to open a docstring. */
const PYTHON_TEXT = new RegExp(`${DOCSTRING.source}|${COMMENT_OR_STRING.source}`, "gm");

export const rustTests: PieceFinder = (text) => {
  const marked = items(text, RUST_TEST);
  const bare = matching(text, RUST_TEST_MODULE).filter((piece) =>
    !marked.some(({ start, end }) => start <= piece.start && piece.start < end)
  );
  return [...marked, ...bare];
};

/** Of a comment, only its examples matter. */
export const rustExamples: PieceFinder = (text) =>
  matching(text, RUST_DOCS).map((piece) => {
    const comment = text.slice(piece.start, piece.end);
    const following = text.slice(piece.end, piece.end + 600);
    const ofModule = /^\s*\/\/!/.test(comment);
    const owner = ofModule
      ? undefined
      : /\b(?:fn|struct|enum|trait|mod|type|macro_rules!) \w+/.exec(following)?.[0];
    return {
      ...piece,
      owner,
      key: `the docs of ${ofModule ? "the module" : owner}`,
      essence: comment.match(/```[^]*?```/g)?.join() ?? "",
    };
  });

export const pythonExamples: PieceFinder = (text) => {
  const owners = [...text.matchAll(/^[ \t]*(?:async )?((?:def|class) \w+)/gm)];
  const docstrings = matching(text, PYTHON_TEXT).filter(({ key: quotes }) => quotes !== "");
  return docstrings.map((piece) => {
    const examples = text.slice(piece.start, piece.end).replace(/("""|''')\s*$/, "").match(
      /^[ \t]*>>> .*(\n[ \t]*\S.*)*/gm,
    );
    const owner = owners.findLast(({ index }) => index < piece.start)?.[1];
    return { ...piece, owner, key: owner ?? "", essence: examples?.join() ?? "" };
  });
};

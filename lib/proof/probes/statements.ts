// Finds statements by brackets, line ends and indentation. It is no parser: where it errs, a probe
// does not compile, and counts for nothing.
import { codeOnly, type Language } from "./languages.ts";

/** From one offset of a text up to another. */
export interface Span {
  start: number;
  end: number;
}

/** A simple statement, or the head or the end of a block. It may take several lines. */
export interface Statement extends Span {
  /** Without comments, and without what its literals say. */
  code: string;
  indent: number;
  parent?: Statement;
  body: Statement[];
  /** Its neighbours in the same block. */
  previous?: Statement;
  next?: Statement;
}

const OPENS_BLOCK =
  /(?:\)|=>|->|\||\b(?:else|try|do|finally|loop|unsafe|static|move))\s*$|\)\s*(?::|->|throws\b)[^=;]*$|^\s*$|\b(?:if|for|while|match|switch|select|case|default|func|fn|fun|class|impl|trait|mod|module|namespace|object|interface|struct|enum|record)\b[^{]*(?:\{\}[^{]*)*$/;
const GOES_ON = /(?:[=&|\\.*/%]|(?<!\+)\+|(?<!-)-|\s[<>?]|=>|\b(?:and|or))$/;
const CARRIES_ON = /^\s*(?:\??\.(?!\.)|&\.|->|&&|\|\||[?:+|] |\{\s*$|where\b|throws\b)/;
const BLOCK_PARAMETERS = /(?:\bdo|\{)\s*\|[^|]*\|$/;
const IS_WHOLE = /(?:[;{}]|\bimport .*\*)$/;

/** Keeps `open` up to date: for each bracket that is open, whether statements stand in it. */
function followBrackets(code: string, line: Span, from: number, open: boolean[], braces: boolean) {
  for (const { 0: bracket, index } of code.slice(line.start, line.end).matchAll(/[()[\]{}]/g)) {
    const at = line.start + index;
    if (")]}".includes(bracket)) open.pop();
    else if (bracket !== "{") open.push(false);
    else if (!braces) open.push(/^\{\s*\|/.test(code.slice(at, at + 4)));
    else open.push(OPENS_BLOCK.test(code.slice(Math.max(from, at - 400), at)));
  }
}

function spansOf(code: string, { braces }: Language): Span[] {
  const lines = [...code.matchAll(/\S(?:.*\S)?/g)].map(({ 0: text, index }) => (
    { text, start: index, end: index + text.length }
  ));
  const spans: Span[] = [];
  const open: boolean[] = [];
  let start: number | undefined;
  for (const [at, line] of lines.entries()) {
    start ??= line.start;
    followBrackets(code, line, start, open, braces);
    const ending = line.text.slice(-200);
    const isWhole = (braces && IS_WHOLE.test(ending)) || BLOCK_PARAMETERS.test(ending);
    const continues = GOES_ON.test(ending) || CARRIES_ON.test(lines[at + 1]?.text ?? "");
    const onlyEndsBlock = start === line.start && /^\}[)\],]+$/.test(ending);
    if (!onlyEndsBlock && (open.at(-1) === false || (continues && !isWhole))) continue;
    spans.push({ start, end: line.end });
    start = undefined;
  }
  return spans;
}

/** Every statement of `text`, in order. */
export function statementsOf(text: string, language: Language): Statement[] {
  const code = codeOnly(text, language);
  const top: Statement[] = [];
  const enclosing: Statement[] = [];
  return spansOf(code, language).map(({ start, end }) => {
    const indent = start - code.lastIndexOf("\n", start) - 1;
    while ((enclosing.at(-1)?.indent ?? -1) >= indent) enclosing.pop();
    const parent = enclosing.at(-1);
    const siblings = parent?.body ?? top;
    const previous = siblings.at(-1);
    const own = { start, end, code: code.slice(start, end), indent, parent, previous, body: [] };
    if (previous) previous.next = own;
    siblings.push(own);
    enclosing.push(own);
    return own;
  });
}

/** With all that is nested in it. */
export function extentOf(statement: Statement): Span {
  const last = statement.body.at(-1);
  return { start: statement.start, end: last ? extentOf(last).end : statement.end };
}

export const overlap = (one: Span, other: Span): boolean =>
  one.start < other.end && other.start < one.end;

/** How many more brackets it opens than it closes. */
export const bracketBalance = (code: string): number =>
  code.replace(/[^([{]/g, "").length - code.replace(/[^)\]}]/g, "").length;

/** The same code, with whatever stands inside brackets as underscores. */
export function outsideBrackets(code: string): string {
  let depth = 0;
  return code.replace(/[^]/g, (character) => {
    if (")]}".includes(character)) depth--;
    const shown = depth > 0 ? "_" : character;
    if ("([{".includes(character)) depth++;
    return shown;
  });
}

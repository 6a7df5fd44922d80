import type { Language } from "./languages.ts";
import { bracketBalance, outsideBrackets, type Span } from "./statements.ts";

/** Offsets are within the statement's code. */
export interface Condition extends Span {
  /**
   * A `branch` leads to code that is otherwise passed by. A `choice` is between two values. A `value`
   * joins operands, and is returned or kept.
   */
  kind: "branch" | "loop" | "choice" | "value";
  /** As after `unless`. */
  inverted?: boolean;
}

const HEAD = /^(?:\}\s*)?(?:else\s+)?(if|elif|elsif|elseif|unless|while|until)\b\s*/;
const GIVES_VALUE = /^return\s+|^[^=(]*(?:[^=!<>]=|\(_*\) =>)\s+/;
/** What stands to the left of an expression, and is no part of it. */
const BEFORE_EXPRESSION = /^[^]*(?:[,;{]|[^=!<>]=(?!=)|=>|->\s|[^:]:\s|\s\?\s|\breturn\b)\s*/;

/** The brackets around an offset, or else the whole. */
function bracketsAround(code: string, at: number): Span {
  const edge = (step: number, inward: string, outward: string) => {
    let position = at;
    for (let depth = 0; code[position] !== undefined; position += step) {
      if (inward.includes(code[position] ?? "")) depth++;
      if (outward.includes(code[position] ?? "") && depth-- === 0) break;
    }
    return position;
  };
  return { start: edge(-1, ")]}", "([{") + 1, end: edge(1, "([{", ")]}") };
}

function trimmed(code: string, { start, end }: Span): Span {
  const text = code.slice(start, end);
  const first = end - text.trimStart().length;
  return { start: first, end: first + text.trim().length };
}

function conditionOfHead(code: string, { bracketed, braces }: Language): Condition[] {
  const [head, keyword = ""] = HEAD.exec(code) ?? [];
  if (!head) return [];
  const rest = outsideBrackets(code.slice(head.length));
  // A pattern that binds names cannot be forced.
  if (/\blet\b/.test(rest)) return [];
  const ending = bracketed
    ? /(?<=\))/
    : braces
    ? /\{_*\}?$|\{_*\} else\b/
    : /:(?![:=\w])(?<!::)|\b(then|do)\b|$/;
  const length = rest.search(ending);
  if (length <= 0) return [];
  // In Go a statement may come first.
  const start = head.length + rest.slice(0, length).lastIndexOf(";") + 1;
  const span = withoutBrackets(code, trimmed(code, { start, end: head.length + length }));
  const kind = /while|until/.test(keyword) ? "loop" : "branch";
  return [{ ...span, kind, inverted: /unless|until/.test(keyword) }];
}

function withoutBrackets(code: string, span: Span): Span {
  const isBracketed = /^\(_*\)$/.test(outsideBrackets(code.slice(span.start, span.end)));
  return isBracketed ? trimmed(code, { start: span.start + 1, end: span.end - 1 }) : span;
}

/** `a ? b : c` */
function conditionsBeforeMarks(code: string): Condition[] {
  return [...code.matchAll(/\s\?\s(?!extends|super)/g)].map(({ index }) => {
    const { start } = bracketsAround(code, index);
    const before = BEFORE_EXPRESSION.exec(outsideBrackets(code.slice(start, index)))?.[0] ?? "";
    return { ...trimmed(code, { start: start + before.length, end: index }), kind: "choice" };
  });
}

/** `b if a else c`, a filter in a comprehension, `return unless a`, and Rust's `let b = if a {`. */
function conditionsWithin(code: string, { bracketed }: Language): Condition[] {
  if (bracketed) return [];
  return [...code.matchAll(/(?<=\S\s+)(if|unless)\s+(?!let\b)/g)].map((found) => {
    const start = found.index + found[0].length;
    const rest = outsideBrackets(code.slice(start, bracketsAround(code, found.index).end));
    const length = rest.search(/\s(else|for|if)\s|\s\{|\s=>|$/);
    const kind = /^\s(else|for|if|\{)/.test(rest.slice(length)) ? "choice" : "branch";
    const span = withoutBrackets(code, trimmed(code, { start, end: start + length }));
    return { ...span, kind, inverted: found[1] === "unless" };
  });
}

function joinedValue(code: string): Condition[] {
  const start = GIVES_VALUE.exec(outsideBrackets(code))?.[0].length ?? 0;
  const span = withoutBrackets(code, { start, end: code.replace(/[;,]$/, "").length });
  const value = code.slice(span.start, span.end);
  const isWhole = bracketBalance(value) === 0 && !/=>|[;,]/.test(outsideBrackets(value));
  return isWhole && operandsOf(code, span).operands.length > 1 ? [{ ...span, kind: "value" }] : [];
}

export function conditionsIn(code: string, language: Language): Condition[] {
  const ways = [
    () => conditionOfHead(code, language),
    () => HEAD.test(code) ? [] : conditionsBeforeMarks(code),
    () => HEAD.test(code) ? [] : conditionsWithin(code, language),
    () => HEAD.test(code) ? [] : joinedValue(code),
  ];
  const found = ways.values().map((way) => way()).find(({ length }) => length > 0) ?? [];
  return found.filter(({ start, end }) => end > start);
}

/** The operands of the loosest connective in a condition. */
export function operandsOf(code: string, span: Span): { joinedBy: "and" | "or"; operands: Span[] } {
  const outer = outsideBrackets(code.slice(span.start, span.end));
  const ors = [...outer.matchAll(/(?<=[^\s=(,]\s+)(?:\|\||or)\s/g)];
  const joints = ors.length > 0 ? ors : [...outer.matchAll(/\s(?:&&|and)\s/g)];
  const starts = [0, ...joints.map((joint) => joint.index + joint[0].length)];
  const operands = starts.map((start, at) =>
    trimmed(code, {
      start: span.start + start,
      end: span.start + (joints[at]?.index ?? outer.length),
    })
  );
  return { joinedBy: ors.length > 0 ? "or" : "and", operands };
}

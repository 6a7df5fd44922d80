// The ways to spoil one statement.
import { type Condition, conditionsIn, operandsOf } from "./conditions.ts";
import { isContainer, isFunctionHead } from "./exclusions.ts";
import type { Language } from "./languages.ts";
import {
  bracketBalance,
  extentOf,
  outsideBrackets,
  type Span,
  type Statement,
} from "./statements.ts";

const MOST_FOR_A_STATEMENT = 3;

/** Puts `text` in the place of its span. */
export interface Alteration extends Span {
  text: string;
  /** What was done, in words that follow the code that it was done to. */
  deed: string;
  /** The code to show, where that is more than what was replaced. */
  shown?: Span;
  /** If no test notices it, none would notice anything in here. */
  settles: Span;
  /** What no longer runs at all. */
  removes?: Span;
}

/** A statement, in its file. */
export interface Subject {
  statement: Statement;
  text: string;
  /** The whole file, as `codeOnly` gives it. */
  fileCode: string;
  language: Language;
  /** Whether the change wrote this part of the file. */
  isChanged(span: Span): boolean;
  /** The statements that get probes. One that only moved is not among them. */
  probed: readonly Statement[];
  /** The operands in the lines that it took the place of. */
  oldOperands: ReadonlySet<string>;
}

const EXIT = /^(?:return|throw|raise|break|continue|next|goto|panic|bail!)(?![\w.])/;
const OTHERWISE = /^(?:\}\s*)?(?:else|elif|elsif|elseif)\b/;
const LOOP = /^(?:for|while)\b/;
const DECLARES =
  /^(?:export |pub\S* )?(?:const|let|var|val|my|our|local|static|final|private|public|protected)\b|^[\w, ]+:=|^(?!return\b)[\w<>[\],.?:]+[ *&]+[\w<>[\], *]*\w\]? = /;
const NOT_SIMPLE =
  /^[)\]}]|^(?:if|else|elif|elsif|unless|for|foreach|while|until|do|done|fi|esac|then|switch|match|case|when|default|try|catch|except|finally|rescue|ensure|begin|with|end)\b|[,:]$/;
/** Nobody tests that a buffer has 4096 bytes and not 4097, or that digits are not of base 11. */
const TUNING =
  /capacity|reserve|timeout|sleep|delay|interval|buf|cache|\bmake\(|alloc|stacklevel|radix|parseU?int/i;
/** Leaving these out wastes something, and changes no result. */
const HOUSEKEEPING = /^(?:defer |free\(|drop\()|[.>](?:[cC]lose|reserve|Grow|shrink_to_fit)\(/;
/** `error = error || "bad"` only chooses between two wordings. */
const KEEPS_FIRST_ERROR = /^([\w.$]*err\w*) = \1 (?:\|\||or) /i;
const GIVES_NOTHING = /^return(?: (?:None|nil|null|undefined))?;?$/;
const IS_PRESENT =
  /^!?(?:not )?([\w.$]+)(?: (?:[!=]==?|is|is not) (?:null|nil|None|NULL|undefined))?$/;
const IS_OF_TYPE = /^(?:(?:isinstance|hasattr)\(|(?=\S+ instanceof ))([\w.$]+)/;

const BOUNDARIES: Record<string, string> = { "<": "<=", "<=": "<", ">": ">=", ">=": ">" };
const EQUALITIES: Record<string, string> = { "==": "!=", "!=": "==", "===": "!==", "!==": "===" };
const ARITHMETIC: Record<string, string> = { "+": "-", "-": "+", "*": "+", "/": "*", "%": "*" };
const TRUTHS: Record<string, string> = {
  true: "false",
  false: "true",
  True: "False",
  False: "True",
};

const inFile = ({ start }: Statement, span: Span): Span => (
  { start: start + span.start, end: start + span.end }
);

const written = ({ start }: Statement, span: Span, text: string) =>
  text.slice(start + span.start, start + span.end);

/** The operands of each condition in a statement, as `text` has them. */
export const operandsIn = (statement: Statement, text: string, language: Language): string[] =>
  conditionsIn(statement.code, language)
    .flatMap((condition) => operandsOf(statement.code, condition).operands)
    .map((operand) => written(statement, operand, text));

/** The statement's part of the line that `at` is on. */
function lineAround(statement: Statement, at: number): Span {
  const { code } = statement;
  const end = code.indexOf("\n", at);
  return inFile(statement, {
    start: code.lastIndexOf("\n", at) + 1,
    end: end < 0 ? code.length : end,
  });
}

/** Simple statements that follow each other stand or fall together. */
function runAround(statement: Statement, { language }: Subject): Span {
  const isPlain = (other: Statement | undefined): other is Statement =>
    other?.parent !== undefined && other.body.length === 0 && !other.code.includes("=>") &&
    conditionsIn(other.code, language).length === 0;
  let [first, last] = [statement, statement];
  while (isPlain(first.previous)) first = first.previous;
  while (isPlain(last.next)) last = last.next;
  return { start: first.start, end: last.end };
}

/** Each changed token that `pattern` finds, with what `replace` makes of it. */
function swaps(
  { statement, isChanged }: Subject,
  pattern: RegExp,
  replace: (token: string, at: number) => string | undefined,
): Alteration[] {
  return [...statement.code.matchAll(pattern)].flatMap(({ 0: token, index }) => {
    const span = inFile(statement, { start: index, end: index + token.length });
    const text = replace(token, index);
    if (!text || !isChanged(span)) return [];
    const deed = `with \`${text}\` for \`${token}\``;
    return [{ ...span, text, deed, shown: lineAround(statement, index), settles: statement }];
  });
}

/** At the bound of `if (a > most) a = most`, both ways give the same. */
function clamps({ code, body }: Statement, at: number): boolean {
  const left = /([\w.$]+) $/.exec(code.slice(0, at))?.[1];
  const right = /^[<>]=? ([\w.$]+)/.exec(code.slice(at))?.[1];
  const outcome = body[0]?.code ?? code;
  return [[left, right], [right, left]].some(([one, other]) =>
    outcome.includes(`${one} = ${other}`) || outcome.includes(`? ${one} : ${other}`)
  );
}

function movedBoundaries(subject: Subject): Alteration[] {
  const { statement, language } = subject;
  if (LOOP.test(statement.code) || !language.logic) return [];
  // No length is below zero, so that would only force the condition.
  return swaps(
    subject,
    /(?<= )[<>]=?(?= )(?<!(?:len|length|size|count)\b\S* .(?= 0\b))/g,
    (sign, at) => clamps(statement, at) ? undefined : BOUNDARIES[sign],
  );
}

const flippedTruths = (subject: Subject) =>
  swaps(subject, /\b(?:[tT]rue|[fF]alse)\b/g, (truth) => TRUTHS[truth]);

const movedNumbers = (subject: Subject) =>
  swaps(
    subject,
    /(?<![\w.$])(?<!\w\[-?)(?:0|[1-9]\d{0,8})(?![\w.])/g,
    (number) => `${+number + 1}`,
  );

/** `a && a.b`: the first operand only keeps the second from crashing. */
function onlyGuardsNext(operand: string, rest: string): boolean {
  const present = IS_PRESENT.exec(operand)?.[1];
  if (present) return new RegExp(`${RegExp.escape(present)}(?:[.[]|->)`).test(rest);
  const typed = /^\s*(?:&&|and)\s/.test(rest) && IS_OF_TYPE.exec(operand)?.[1];
  return Boolean(typed && new RegExp(`(?<![\\w.$])${RegExp.escape(typed)}\\b`).test(rest));
}

function forcedConditions(subject: Subject, condition: Condition): Alteration[] {
  const { statement, text, isChanged, oldOperands, language: { logic } } = subject;
  const { code, body, next } = statement;
  if (!logic || /^(true|1)$/i.test(code.slice(condition.start, condition.end))) return [];
  if (KEEPS_FIRST_ERROR.test(code)) return [];
  const force = (part: Span, value: boolean, settles: Span = statement): Alteration => {
    const span = inFile(statement, part);
    const constant = value ? `${logic.yes} ${logic.or}` : `${logic.no} ${logic.and}`;
    const forced = `(${constant} (${text.slice(span.start, span.end)}))`;
    return { ...span, text: forced, deed: `made always ${value}`, settles };
  };
  const { kind, inverted = false } = condition;
  const { joinedBy, operands } = operandsOf(code, condition);
  const extent = extentOf(statement);
  const isRemovedWhole = kind !== "choice" && !OTHERWISE.test(next?.code ?? "");
  const neverTaken = {
    ...force(condition, inverted, extent),
    ...isRemovedWhole && { removes: extent },
  };
  const isGuard = EXIT.test((body.at(-1) ?? statement).code) ||
    /\) \{? ?(return|throw)\b/.test(code);
  // An `else` has probes of its own, and the last link of a chain often takes all that is left.
  const isInChain = OTHERWISE.test(code) || OTHERWISE.test(next?.code ?? "");
  const needsOtherWay = kind === "choice" || (kind === "branch" && !isGuard && !isInChain);
  const ofOperands = operands
    .filter(({ start, end }) =>
      !onlyGuardsNext(code.slice(start, end), code.slice(end, condition.end))
    )
    .filter((operand) => !oldOperands.has(written(statement, operand, text)))
    .map((operand) => force(operand, joinedBy === "and"));
  const alterations = operands.length > 1
    ? [...kind === "value" ? [] : [neverTaken], ...kind === "loop" ? [] : ofOperands]
    : [neverTaken, ...needsOtherWay ? [force(condition, !inverted)] : []];
  return alterations.filter(isChanged);
}

function functionAround({ parent }: Statement): Statement | undefined {
  return !parent || isFunctionHead(parent) ? parent : functionAround(parent);
}

/** Without such a `return`, the function may well come to its twin further down. */
function isReturnedAgain({ statement, fileCode }: Subject): boolean {
  const scope = /^return [\w.$]+;?$/.test(statement.code) && functionAround(statement);
  const below = scope ? fileCode.slice(statement.end, extentOf(scope).end) : "";
  return below.split("\n").some((line) => line.trim() === statement.code);
}

/** Without its first assignment a name is unknown, which any test that comes by would notice. */
function declaresName({ statement, fileCode, language }: Subject): boolean {
  const name = /^([\w$]+)(?:, [\w$, ]+|: [^=]+)? ?=(?!=)/.exec(statement.code)?.[1];
  if (DECLARES.test(statement.code)) return true;
  if (!name || !language.assignsToDeclare) return false;
  const earlier = fileCode.slice(functionAround(statement)?.start ?? 0, statement.start);
  return !new RegExp(`(?<![\\w.])${RegExp.escape(name)}\\b`).test(earlier);
}

/** Whether the probe that keeps its branch from being taken has removed it already. */
function isAllOfProbedBranch(subject: Subject): boolean {
  const { statement: { parent }, language, isChanged, probed } = subject;
  if (parent?.body.length !== 1 || !language.logic || !probed.includes(parent)) return false;
  return conditionsIn(parent.code, language).some((condition) =>
    condition.kind === "branch" && isChanged(inFile(parent, condition))
  );
}

/** The part that gives a result which the compiler insists on. */
function requiredResult({ statement, language }: Subject): Span | undefined {
  const { code, parent, next } = statement;
  const isRust = language.files.test(".rs");
  const arm = isRust ? /^[^]*? => (?=[^]*,$)/.exec(outsideBrackets(code))?.[0] : undefined;
  if (arm) return { start: statement.start + arm.length, end: statement.end - 1 };
  const isTail = isRust && !next && !code.endsWith(";") && !NOT_SIMPLE.test(code);
  const isEarly = /^if\b/.test(parent?.code ?? "") && !OTHERWISE.test(parent?.next?.code ?? "");
  const isLastExit = /^(?:return [^;]|throw )/.test(code) && !isEarly;
  return language.abort && (isTail || isLastExit) ? statement : undefined;
}

function removals(subject: Subject): Alteration[] {
  const { statement, text, language } = subject;
  const { code, body, parent, start, end } = statement;
  const isWhole = body.length === 0 && bracketBalance(code) === 0 && !isFunctionHead(statement);
  const isMember = language.braces && parent && isContainer(parent);
  if (!isWhole || isMember || isAllOfProbedBranch(subject)) return [];
  const settles = runAround(statement, subject);
  const result = requiredResult(subject);
  if (result && language.abort) {
    const span = { start: result.start, end: result.end };
    return [{ ...span, text: language.abort, deed: "replaced by a crash", settles }];
  }
  const isIdle = HOUSEKEEPING.test(code) || isReturnedAgain(subject) ||
    (GIVES_NOTHING.test(code) && (!parent || isFunctionHead(parent)));
  const definesFunction = !parent && /=>|\bfunction\b/.test(code);
  if (NOT_SIMPLE.test(code) || isIdle || definesFunction || declaresName(subject)) return [];
  const stub = language.without(text.slice(start, end));
  return [{ start, end, text: stub, deed: "removed", settles, removes: statement }];
}

/** The likeliest to be missed comes first. A statement with no condition gets one at most. */
export function alterationsOf(subject: Subject): Alteration[] {
  const { statement, language } = subject;
  const forced = conditionsIn(statement.code, language).flatMap((condition) =>
    forcedConditions(subject, condition)
  );
  const boundaries = movedBoundaries(subject);
  // An operand that no test needs is a wider gap than a bound that none touches.
  if (forced.length > 0) return [...forced, ...boundaries].slice(0, MOST_FOR_A_STATEMENT);
  const removed = removals(subject);
  if (!language.logic) return removed;
  const crashes = removed.filter(({ text }) => text === language.abort);
  const hasValues = !TUNING.test(statement.code) && !isAllOfProbedBranch(subject);
  // Where text is about, a plus may join it.
  const hasSums = hasValues && !/"|string/i.test(statement.code);
  return [
    ...boundaries,
    ...swaps(subject, /(?<= )[!=]==?(?= )/g, (sign) => EQUALITIES[sign]),
    ...hasValues ? flippedTruths(subject) : [],
    ...crashes.length > 0 ? [] : removed,
    ...hasValues && !LOOP.test(statement.code) ? movedNumbers(subject) : [],
    ...hasSums
      ? swaps(subject, /(?<=[\w)\]] )[-+*/%](?= [\w($])/g, (sign) => ARITHMETIC[sign])
      : [],
    ...crashes,
  ].slice(0, 1);
}

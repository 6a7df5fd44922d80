import type { ParsedScript, Word, WordPart } from "unbash";
import type { Arg } from "./effects.ts";

export interface ShellScope {
  /** `undefined` after a `cd` to somewhere that is known only at run time. */
  cwd: string | undefined;
  /** A loop's variable has several values. */
  variables: Map<string, Arg[]>;
}

/** Analyses a substitution's script, and returns what it prints if that can be known. */
type Substitute = (script: ParsedScript | undefined) => Arg[];

/** Frozen, since every line's analysis shares it. */
export const UNKNOWN = Object.freeze([{ text: "", unknown: true }]) as Arg[];
const MAX_VALUES = 256;

export const splitFields = (arg: Arg): Arg[] =>
  arg.find || arg.unknown
    ? [arg]
    : arg.text.split(/\s+/).filter(Boolean).map((text) => ({ text, glob: /[*?[]/.test(text) }));

export function expand(word: Word, scope: ShellScope, substitute: Substitute): Arg[] {
  const { parts } = word;
  const values = parts ? product(parts, scope, substitute, false) : [{ text: word.value }];
  if (word.text[0] !== "~" && !word.text.startsWith("{")) return values;
  const home = scope.variables.get("HOME")?.[0]?.text ?? "";
  const homeOf = (_: string, user: string) =>
    user === "" ? home : user === "root" ? "/root" : `/home/${user}`;
  return values.map((value) => ({
    ...value,
    text: value.text.replace(/^~([\w.]*)(?=\/|$)/, homeOf),
  }));
}

function product(
  parts: readonly WordPart[],
  scope: ShellScope,
  substitute: Substitute,
  quoted: boolean,
): Arg[] {
  let values: Arg[] | undefined;
  for (const part of parts) {
    const pieces = valuesOf(part, scope, substitute, quoted);
    if (values && pieces.length === 0) continue;
    values = !values?.length
      ? pieces
      : values.flatMap((left) => pieces.map((right) => join(left, right)));
    if (values.length > MAX_VALUES) values = [...values.slice(0, MAX_VALUES), ...UNKNOWN];
  }
  return values ?? [{ text: "" }];
}

const join = (left: Arg, right: Arg): Arg => ({
  text: left.text + right.text,
  glob: left.glob || right.glob,
  unknown: left.unknown || right.unknown || Boolean(left.find ?? right.find),
});

function valuesOf(
  part: WordPart,
  scope: ShellScope,
  substitute: Substitute,
  quoted: boolean,
): Arg[] {
  const fields = (values: Arg[]) => quoted ? values : values.flatMap(splitFields);
  const variable = (name: string) =>
    name === "PWD" && scope.cwd
      ? [{ text: scope.cwd }]
      : scope.variables.get(name === "*" ? "@" : name);
  switch (part.type) {
    case "Literal":
    case "SingleQuoted":
    case "AnsiCQuoted":
      return [{ text: part.value }];
    case "Glob":
      return [{ text: part.text, glob: true }];
    case "DoubleQuoted":
    case "LocaleString":
      return product(part.parts, scope, substitute, true);
    case "SimpleExpansion":
      return fields(variable(part.text.slice(1)) ?? UNKNOWN);
    case "ParameterExpansion": {
      const value = part.prefix || part.index ? undefined : variable(part.parameter);
      if (!part.operation) return fields(value ?? UNKNOWN);
      if (part.operation.type !== "Default" || part.operation.operator.endsWith("+")) {
        return UNKNOWN;
      }
      const fails = part.operation.operator.endsWith("?");
      return fields(value ?? (fails ? UNKNOWN : expand(part.operation.operand, scope, substitute)));
    }
    case "CommandExpansion":
      return fields(substitute(part.script));
    case "ProcessSubstitution":
      substitute(part.script);
      return [{ text: "/dev/fd/63" }];
    case "BraceExpansion":
      return braces(part.text.slice(1, -1), scope);
    default:
      return UNKNOWN;
  }
}

function braces(inner: string, scope: ShellScope): Arg[] {
  const home = scope.variables.get("HOME")?.[0]?.text ?? "";
  const plain = inner.replace(/\$HOME\b|\$\{HOME\}/g, () => home).replace(/["']/g, "");
  if (/[{}$`]|\.\.\w/.test(plain)) return UNKNOWN;
  return plain.split(",").map((text) => ({ text, glob: /[*?[]/.test(text) }));
}

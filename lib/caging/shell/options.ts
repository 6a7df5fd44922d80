import type { Arg } from "./effects.ts";

export interface Options {
  operands: Arg[];
  /**
   * Names are written without dashes. A long name also matches its unambiguous beginning, as in GNU
   * tools.
   */
  has(...names: string[]): boolean;
  value(...names: string[]): Arg | undefined;
  /** Of an option that may be repeated. */
  values(name: string): Arg[];
  /** How many operands came before `--`; -1 without one. */
  beforeDashes: number;
}

/** Splits arguments as getopt does. `valued` names the options that take a value. */
export function parseOptions(
  args: Arg[],
  valued: readonly string[] = [],
  stopAtOperand = false,
): Options {
  const found: [name: string, value: Arg | undefined][] = [];
  const operands: Arg[] = [];
  let beforeDashes = -1;
  for (let index = 0; index < args.length; index++) {
    const arg = args[index] as Arg;
    const { text } = arg;
    if (
      beforeDashes >= 0 || (stopAtOperand && operands.length > 0) || text[0] !== "-" || text === "-"
    ) {
      operands.push(arg);
    } else if (text === "--") {
      beforeDashes = operands.length;
    } else if (text[1] === "-") {
      const equals = text.indexOf("=");
      const name = text.slice(2, equals < 0 ? undefined : equals);
      const attached = equals < 0 ? undefined : { ...arg, text: text.slice(equals + 1) };
      found.push([name, attached ?? (valued.includes(name) ? args[++index] : undefined)]);
    } else {
      for (let at = 1; at < text.length; at++) {
        const letter = text.charAt(at);
        const rest = text.slice(at + 1);
        const takesValue = valued.includes(letter);
        found.push([
          letter,
          !takesValue ? undefined : rest ? { ...arg, text: rest } : args[++index],
        ]);
        if (takesValue) break;
      }
    }
  }
  const find = (names: string[]) =>
    found.findLast(([given]) =>
      names.some((name) => name === given || (given.length > 1 && name.startsWith(given)))
    );
  return {
    operands,
    beforeDashes,
    has: (...names) => find(names) !== undefined,
    value: (...names) => find(names)?.[1],
    values: (name) => found.flatMap(([given, value]) => given === name && value ? [value] : []),
  };
}

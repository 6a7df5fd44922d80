export const indentOf = (line = ""): string => /^[ \t]*/.exec(line)?.[0] ?? "";

/** The model's indentation of a line, and the file's. */
export type IndentPair = [assumed: string, real: string];

/**
 * A level that no matched line has, by the proportion between those that one does. `unit` is the
 * file's character.
 */
function newLevel(assumed: string, pairs: IndentPair[], unit: string): string | undefined {
  const [shallow = ["", ""], deep] = [pairs[0], pairs.length > 1 ? pairs.at(-1) : undefined];
  const sameCharacter = [...assumed + shallow[0]].every((character) => character === unit);
  let scale = sameCharacter ? 1 : shallow[1].length / shallow[0].length;
  if (deep) scale = (deep[1].length - shallow[1].length) / (deep[0].length - shallow[0].length);
  const length = shallow[1].length + (assumed.length - shallow[0].length) * scale;
  return Number.isInteger(length) && length >= 0 && scale > 0 ? unit.repeat(length) : undefined;
}

/**
 * `lines` with the file's indentation at every level, given the `pairs` of a match that differs in
 * it. `undefined` if the match does not show what one of the levels should be.
 */
export function reindented(
  lines: string[],
  pairs: IndentPair[],
  file: string,
): string[] | undefined {
  const levels = new Map(pairs);
  if (pairs.some(([assumed, real]) => levels.get(assumed) !== real)) return undefined;
  const unit = pairs.find(([, real]) => real)?.[1][0] ?? /^[ \t](?=[ \t]*[^\s*])/m.exec(file)?.[0];
  const agrees = pairs.every(([assumed, real]) => assumed === real);
  const known = [...levels].sort(([one], [other]) => one.length - other.length);
  const fitted = lines.map((line) => {
    const assumed = indentOf(line);
    if (!line.trim() || (agrees && assumed.startsWith(unit ?? ""))) return line;
    const real = levels.get(assumed) ?? newLevel(assumed, known, unit ?? assumed.charAt(0));
    return real === undefined ? undefined : real + line.slice(assumed.length);
  });
  return fitted.every((line) => line !== undefined) ? fitted : undefined;
}

import { count, plain } from "../../lib/base/mod.ts";
import { fit, type Style } from "./style.ts";

interface Layout {
  columns: number;
  most?: number;
  /** A long line is cut, and not folded. */
  cuts?: boolean;
}

/**
 * Pieces of at most `columns` cells. Code is folded where it reaches the edge, with every space
 * kept.
 */
export const folded = (text: string, columns: number): string[] =>
  Bun.wrapAnsi(text, Math.max(columns, 4), { hard: true, wordWrap: false, trim: false }).split(
    "\n",
  );

/** For a terminal: each line with its number, and a long one folded clear of the numbers. */
export function numberedDiff(
  diff: string,
  style: Style,
  { columns, most = Infinity, cuts }: Layout,
): string[] {
  const lines = plain(diff).split("\n").filter((line) => line && !line.startsWith("\\"));
  const ends = [...diff.matchAll(/^@@ -(\d+),(\d+) \+(\d+),(\d+)/gm)].map(([, a, b, c, d]) =>
    Math.max(Number(a) + Number(b), Number(c) + Number(d))
  );
  const width = String(ends.at(-1) ?? 0).length;
  let [old, now] = [0, 0];
  const rows = lines.slice(0, most).flatMap((line, at) => {
    const [, oldStart, newStart] = /^@@ -(\d+),\d+ \+(\d+)/.exec(line) ?? [];
    if (oldStart) {
      [old, now] = [Number(oldStart), Number(newStart)];
      return at === 0 ? [] : [style.dim("⋮".padStart(width))];
    }
    const sign = line.charAt(0);
    if (!"+- ".includes(sign)) return [style.dim(line)];
    const number = sign === "-" ? old : now;
    if (sign !== "+") old++;
    if (sign !== "-") now++;
    const paint = { "+": style.green, "-": style.red }[sign] ?? style.dim;
    const [text, room] = [line.slice(1).replaceAll("\t", "  "), columns - width - 3];
    return (cuts ? [fit(text, room)] : folded(text, room)).map((piece, row) =>
      `${style.dim((row === 0 ? String(number) : "↪").padStart(width))} ${paint(sign + piece)}`
    );
  });
  return lines.length > most
    ? [...rows, style.dim(`… ${count(lines.length - most, "more line")}`)]
    : rows;
}

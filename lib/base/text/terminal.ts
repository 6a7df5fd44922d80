import { plain } from "./display.ts";

// deno-lint-ignore no-control-regex
const MOVES = /(\r|\x08|\x1b\[[012]?K|\x1b\[[01]?G)/;

function lineAsShown(raw: string): string {
  let line = "";
  let column = 0;
  for (const piece of raw.split(MOVES)) {
    if (piece === "\r" || (MOVES.test(piece) && piece.endsWith("G"))) column = 0;
    else if (piece === "\b") column = Math.max(0, column - 1);
    else if (MOVES.test(piece)) line = /[12]/.test(piece) ? "" : line.slice(0, column);
    else {
      const text = plain(piece);
      line = text
        ? line.slice(0, column).padEnd(column) + text + line.slice(column + text.length)
        : line;
      column += text.length;
    }
  }
  return line.toWellFormed();
}

/**
 * Output as a terminal leaves it: of a line that a progress bar drew again and again, the last
 * state.
 */
export const asFinallyShown = (output: string): string =>
  output.split("\n").map((line) => MOVES.test(line) ? lineAsShown(line) : plain(line)).join("\n");

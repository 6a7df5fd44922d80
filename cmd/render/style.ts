const CODES = { dim: 2, bold: 1, italic: 3, red: 31, green: 32, yellow: 33, cyan: 36 };

export type Style = Record<keyof typeof CODES, (text: string) => string>;

/** Colour only on a terminal, and never under NO_COLOR. */
export function styleFor(stream: NodeJS.WriteStream): Style {
  const colour = stream.isTTY && !process.env.NO_COLOR && process.env.TERM !== "dumb";
  const paint = (code: number) => (text: string) => colour ? `\x1b[${code}m${text}\x1b[0m` : text;
  return Object.fromEntries(
    Object.entries(CODES).map(([name, code]) => [name, paint(code)]),
  ) as Style;
}

/** The start of `text` that fits in `columns` cells. A Chinese character takes two. */
export function fit(text: string, columns: number): string {
  if (Bun.stringWidth(text.slice(0, columns * 4)) <= columns && text.length <= columns * 4) {
    return text;
  }
  let kept = "";
  for (const char of text) {
    if (Bun.stringWidth(kept + char) >= columns) break;
    kept += char;
  }
  return `${kept}…`;
}

/** Breaks a long line at spaces, and keeps its indentation on each row. */
export function hanging(line: string, columns: number): string {
  if (Bun.stringWidth(line) <= columns) return line;
  const indent = line.startsWith("  ") ? "  " : "";
  return Bun.wrapAnsi(line.slice(indent.length), columns - indent.length, { hard: true }).replace(
    /^/gm,
    indent,
  );
}

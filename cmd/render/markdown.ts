import { table } from "../cli/io.ts";
import { folded } from "./diff.ts";
import type { Style } from "./style.ts";

const INLINE =
  /(`+)(.+?)\1|\*\*(?=\S)(.+?)\*\*|(?<![\w*])\*(?=[^\s*])([^*]+?)(?<=\S)\*(?![\w*])|\[([^\]]+)\]\((\S+?)\)/g;
const FENCE = /^\s*(`{3,}(?=[^`]*$)|~{3,})/;
const LIST_ITEM = /^\s*([-*+]|\d+[.)]) /;
const CODE_OR_PIPE = /(`+).+?\1|\\\||\|/g;
const LONGEST_LINE = 4000;
/** Stands for a space in code, so that no row ends there. No text has it: it is a noncharacter. */
const CODE_SPACE = "\ufdd0";

/** A pipe in code, or after a backslash, divides nothing. */
function cellsOf(row: string): string[] {
  const inner = row.trim().slice(1, -1);
  const pipes = [...inner.matchAll(CODE_OR_PIPE)].filter(([token]) => token === "|");
  const edges = [-1, ...pipes.map(({ index }) => index)];
  return edges.map((edge, at) =>
    inner.slice(edge + 1, edges[at + 1]).trim().replaceAll("\\|", "|")
  );
}

const withoutTabs = (text: string) => text.replaceAll("\t", "    ");
const withSpaces = (text: string) => text.replaceAll(CODE_SPACE, " ");

/** Rows that cannot be drawn are still shown, as they came. */
function orAsWritten(lines: string[], draw: () => string[]): string[] {
  try {
    return draw();
  } catch {
    return lines;
  }
}

/**
 * Turns a reply into rows while it streams. A line is drawn for good once it is whole, and a table
 * once it has ended. Code stays as it was written, so that it can be copied: the terminal folds it.
 */
export class MarkdownStream {
  #line = "";
  #fence: string | undefined;
  #table: string[] = [];
  /** There, an indented line goes on with an item, and is no code. */
  #isInList = false;

  constructor(private readonly style: Style, private readonly columns: () => number) {}

  /** The rows that `text` completes. */
  write(text: string): string[] {
    const [first = "", ...rest] = text.split("\n");
    const lines = [this.#line + first, ...rest];
    this.#line = lines.pop() ?? "";
    return lines.flatMap((line) => this.#take(line));
  }

  /** What has come and is not drawn for good. No row wraps, so that they can be taken back. */
  get pending(): string[] {
    const lines = [...this.#table, ...this.#line ? [this.#line] : []].slice(-10);
    return orAsWritten([], () =>
      lines.flatMap((line) => this.#rowsOf(line.slice(-LONGEST_LINE)))
        .flatMap((row) => folded(withoutTabs(row), this.columns() - 1)));
  }

  end(): string[] {
    const rows = [...this.#line ? this.#take(this.#line) : [], ...this.#endTable()];
    [this.#line, this.#fence, this.#isInList] = ["", undefined, false];
    return rows;
  }

  #take(line: string): string[] {
    if (!this.#fence && line.length <= LONGEST_LINE && /^\s*\|.*\|\s*$/.test(line)) {
      this.#table.push(withoutTabs(line));
      return [];
    }
    const before = this.#endTable();
    const [, fence] = FENCE.exec(line) ?? [];
    const opens = fence && !this.#fence;
    const closes = this.#fence && line.trim() === fence && fence.startsWith(this.#fence);
    if (opens || closes) {
      this.#fence = opens ? fence : undefined;
      return [...before, this.style.dim(line)];
    }
    if (!this.#fence && /^ {0,3}\S/.test(line)) {
      this.#isInList = LIST_ITEM.test(line) || (this.#isInList && line.startsWith(" "));
    }
    return [...before, ...orAsWritten([line], () => this.#rowsOf(line))];
  }

  #inline(text: string): string {
    const { style } = this;
    // With no colour, only its marks set code apart.
    const code = (whole: string, inner: string) =>
      style.cyan(inner) === inner ? whole : style.cyan(inner);
    return text.replace(INLINE, (whole, _, inner, bold, italic, label, url) => {
      if (inner) return code(whole, inner).replaceAll(" ", CODE_SPACE);
      if (label) return label === url ? url : `${label} ${style.dim(`(${url})`)}`;
      return bold ? style.bold(this.#inline(bold)) : style.italic(italic);
    });
  }

  #rowsOf(line: string): string[] {
    const isIndentedCode = !this.#isInList && /^( {4}|\t)/.test(line) && !LIST_ITEM.test(line);
    if (this.#fence || isIndentedCode) return [this.style.cyan(line)];
    // Looking for marks in it would take too long.
    if (line.length > LONGEST_LINE) return [line];
    return this.#proseRows(withoutTabs(line));
  }

  #proseRows(line: string): string[] {
    const { style } = this;
    const columns = this.columns() - 1;
    if (/^\s*([-*_])( *\1){2,} *$/.test(line)) {
      return [style.dim("─".repeat(Math.min(columns, 40)))];
    }
    const [, margin = "", mark = "", text = ""] =
      /^( *)((?:#{1,6}|[-*+>]|\d+[.)]) +)?(.*)$/s.exec(line) ?? [];
    const isHeading = mark.startsWith("#");
    const lead = margin.slice(0, columns / 2) +
      (isHeading ? "" : mark.replace(/^[-*+]/, "•").replace(">", "│"));
    const styled = isHeading ? style.bold(this.#inline(text)) : this.#inline(text);
    const room = Math.max(columns - lead.length, 8);
    // Chinese has no spaces and may break anywhere. Code, a path or an address must not.
    const mayBreakWords = !text.includes("`") && /[^\0-\u2fff]/.test(text) &&
      !/[!-~]{20}/.test(text);
    const rows = Bun.wrapAnsi(styled, room, { hard: mayBreakWords }).split("\n");
    return rows.map((row, at) => (at === 0 ? lead : " ".repeat(lead.length)) + withSpaces(row));
  }

  #endTable(): string[] {
    const lines = this.#table.splice(0);
    return orAsWritten(lines, () => this.#tableRows(lines));
  }

  /** One that is too wide becomes a list of its rows. */
  #tableRows(lines: string[]): string[] {
    const cells = lines.filter((line) => !/^[\s|:-]+$/.test(line)).map(cellsOf);
    const [head, ...body] = cells;
    if (!head) return [];
    const styled = cells.map((row, at) =>
      row.map((cell) =>
        withSpaces(at === 0 ? this.style.bold(this.#inline(cell)) : this.#inline(cell))
      )
    );
    const rows = table(styled).split("\n");
    if (body.length === 0 || rows.every((row) => Bun.stringWidth(row) < this.columns())) {
      return rows;
    }
    return body.flatMap((row) => {
      const filled = [...row, ...head.slice(row.length).fill("")];
      const named = filled.map((cell, at) => head[at] ? `${head[at]}: ${cell}` : cell);
      return this.#proseRows(`- ${named.join("; ")}`);
    });
  }
}

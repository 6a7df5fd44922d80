import { table } from "../cli/io.ts";
import { folded } from "./diff.ts";
import type { Style } from "./style.ts";

const INLINE =
  /(`+)(.+?)\1|\*\*(?=\S)(.+?)\*\*|(?<![\w*])\*(?=[^\s*])([^*]+?)(?<=\S)\*(?![\w*])|\[([^\]]+)\]\((\S+?)\)/g;
const FENCE = /^\s*(`{3,}|~{3,})/;
const LONGEST_LINE = 4000;

/**
 * Turns a reply into rows while it streams. A line is drawn for good once it is whole, and a table
 * once it has ended.
 */
export class MarkdownStream {
  #line = "";
  #fence: string | undefined;
  #table: string[] = [];

  constructor(private readonly style: Style, private readonly columns: () => number) {}

  /** The rows that `text` completes. */
  write(text: string): string[] {
    const lines = (this.#line + text.replaceAll("\t", "    ")).split("\n");
    this.#line = (lines.at(-1)?.length ?? 0) > LONGEST_LINE ? "" : lines.pop() ?? "";
    return lines.flatMap((line) => this.#take(line));
  }

  /** What has come and is not drawn for good. */
  get pending(): string[] {
    return [...this.#table, ...this.#line ? [this.#line] : []].slice(-10).flatMap((line) =>
      this.#rowsOf(line)
    );
  }

  end(): string[] {
    const rows = [...this.#line ? this.#take(this.#line) : [], ...this.#endTable()];
    [this.#line, this.#fence] = ["", undefined];
    return rows;
  }

  #take(line: string): string[] {
    if (!this.#fence && /^\s*\|.*\|\s*$/.test(line)) {
      this.#table.push(line);
      return [];
    }
    const before = this.#endTable();
    const [, fence] = FENCE.exec(line) ?? [];
    if (!fence || (this.#fence && line.trim() !== fence) || !fence.startsWith(this.#fence ?? "")) {
      return [...before, ...this.#rowsOf(line)];
    }
    this.#fence = this.#fence ? undefined : fence;
    return before;
  }

  #inline(text: string): string {
    const { style } = this;
    // With no colour, only its marks set code apart.
    const code = (whole: string, inner: string) =>
      style.cyan(inner) === inner ? whole : style.cyan(inner);
    return text.replace(INLINE, (whole, _, inner, bold, italic, label, url) => {
      if (inner) return code(whole, inner);
      if (label) return label === url ? url : `${label} ${style.dim(`(${url})`)}`;
      return bold ? style.bold(this.#inline(bold)) : style.italic(italic);
    });
  }

  #rowsOf(line: string): string[] {
    const { style } = this;
    const columns = this.columns() - 1;
    if (this.#fence) return folded(line, columns - 2).map((row) => `  ${style.cyan(row)}`);
    if (/^\s*([-*_])( *\1){2,} *$/.test(line)) {
      return [style.dim("─".repeat(Math.min(columns, 40)))];
    }
    const [, margin = "", mark = "", text = ""] =
      /^( *)((?:#{1,6}|[-*+>]|\d+[.)]) +)?(.*)$/s.exec(line) ?? [];
    const isHeading = mark.startsWith("#");
    const lead = margin.slice(0, columns / 2) +
      (isHeading ? "" : mark.replace(/^[-*+]/, "•").replace(">", "│"));
    const styled = isHeading ? style.bold(this.#inline(text)) : this.#inline(text);
    const rows = Bun.wrapAnsi(styled, Math.max(columns - lead.length, 8), { hard: true }).split(
      "\n",
    );
    return rows.map((row, at) => (at === 0 ? lead : " ".repeat(lead.length)) + row);
  }

  /** One that is too wide becomes a list of its rows. */
  #endTable(): string[] {
    const cells = this.#table.splice(0).filter((line) => !/^[\s|:-]+$/.test(line))
      .map((line) =>
        line.trim().slice(1, -1).split(/(?<!\\)\|/).map((cell) =>
          cell.trim().replaceAll("\\|", "|")
        )
      );
    const [head, ...body] = cells;
    if (!head) return [];
    const rows = table(
      cells.map((row, at) =>
        row.map((cell) => at === 0 ? this.style.bold(this.#inline(cell)) : this.#inline(cell))
      ),
    ).split("\n");
    if (body.length === 0 || rows.every((row) => Bun.stringWidth(row) < this.columns())) {
      return rows;
    }
    return body.flatMap((row) =>
      this.#rowsOf(
        `- ${row.map((cell, at) => head[at] ? `${head[at]}: ${cell}` : cell).join("; ")}`,
      )
    );
  }
}

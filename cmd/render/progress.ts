import { write } from "../cli/io.ts";
import { MarkdownStream } from "./markdown.ts";
import type { Screen } from "./renderer.ts";
import { statusRows, type Waiting } from "./status.ts";
import { hanging, styleFor } from "./style.ts";

/**
 * A screen with no prompt. On a terminal it shows what is being waited for, and `streams` replies.
 */
export function progressScreen(
  stream: NodeJS.WriteStream,
  streams: boolean,
): Screen & { endLine(): void } {
  const style = styleFor(stream);
  const live = stream.isTTY && process.env.TERM !== "dumb";
  const columns = () => stream.isTTY ? stream.columns || 80 : 160;
  const markdown = new MarkdownStream(style, columns);
  let waiting: Waiting | undefined;
  let timer: Timer | undefined;
  /** The rows at the bottom that the next drawing replaces. */
  let passing = 0;
  let isMidLine = false;

  function draw(above: string[] = []): void {
    const { pending } = markdown;
    const below = pending.length === 0 && waiting
      ? statusRows(waiting, style, columns())
      : pending.slice(-10);
    const clear = passing > 0 ? `${passing > 1 ? `\x1b[${passing - 1}A` : ""}\r\x1b[J` : "";
    passing = below.length;
    const text = clear + above.map((row) => `${row}\n`).join("") + below.join("\n");
    if (text) write(stream, text);
  }

  function endLine(): void {
    clearInterval(timer);
    waiting = undefined;
    draw(isMidLine ? [""] : markdown.end());
    isMidLine = false;
  }

  function streamReply(text: string): void {
    waiting = undefined;
    if (live) return draw(markdown.write(text));
    write(stream, text);
    if (text) isMidLine = !text.endsWith("\n");
  }

  return {
    style,
    endLine,
    onTerminal: stream.isTTY,
    get columns() {
      return columns();
    },
    line(text) {
      endLine();
      draw(live ? text.split("\n").map((line) => hanging(line, columns())) : [text]);
    },
    stream: streams ? streamReply : undefined,
    wait(label) {
      endLine();
      if (!label || !live) return;
      waiting = { label, since: Date.now(), lines: [] };
      draw();
      timer = setInterval(draw, 1000).unref();
    },
    peek: !live ? undefined : (lines) => {
      if (waiting) waiting.lines = lines;
      draw();
    },
  };
}

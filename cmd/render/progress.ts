import { write } from "../io.ts";
import type { Screen } from "./renderer.ts";
import { fit, hanging, styleFor } from "./style.ts";

/** A screen with no prompt. On a terminal it shows what is being waited for, and `streams` replies. */
export function progressScreen(stream: NodeJS.WriteStream, streams: boolean): Screen & { endLine(): void } {
  const style = styleFor(stream);
  const live = stream.isTTY && process.env.TERM !== "dumb";
  let open: "wait" | "text" | undefined;
  let timer: Timer | undefined;
  const endLine = () => {
    clearInterval(timer);
    if (open) write(stream, open === "wait" ? "\r\x1b[K" : "\n");
    open = undefined;
  };
  const columns = () => stream.isTTY ? stream.columns || 80 : 160;
  return {
    style,
    endLine,
    get columns() {
      return columns();
    },
    line(text) {
      endLine();
      write(stream, `${live ? text.split("\n").map((line) => hanging(line, columns())).join("\n") : text}\n`);
    },
    stream: !streams ? undefined : (text) => {
      if (open === "wait") endLine();
      write(stream, text);
      if (text) open = text.endsWith("\n") ? undefined : "text";
    },
    wait(label) {
      endLine();
      if (!label || !live) return;
      const started = Date.now();
      const draw = () =>
        write(
          stream,
          `\r\x1b[K${style.dim(`${fit(`… ${label}`, columns() - 8)} ${Math.round((Date.now() - started) / 1000)}s`)}`,
        );
      open = "wait";
      draw();
      timer = setInterval(draw, 1000).unref();
    },
  };
}

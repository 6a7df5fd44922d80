import { clip, type EventBus, messageOf, plain, type TerraEvent } from "../../lib/base/mod.ts";
import { printError } from "../cli/io.ts";
import { diffLines, receiptLines } from "./changes.ts";
import { numberedDiff } from "./diff.ts";
import { fit, type Style } from "./style.ts";

const SHORT_DIFF = 14;
const TAIL_LINES = 8;
const LEVELS = ["debug", "info", "warn", "error"];

/** Where lines go. A frontend with a prompt keeps it below them. */
export interface Screen {
  readonly style: Style;
  readonly columns: number;
  line(text: string): void;
  /** Part of the model's reply. Absent where replies are not streamed. */
  stream?(text: string): void;
  /** Says what is being waited for, or that nothing is. */
  wait?(label: string | undefined): void;
  /**
   * Shows a running command's last lines, until the wait ends. Absent where nothing can be redrawn.
   */
  peek?(lines: string[]): void;
  readonly onTerminal?: boolean;
}

const logLevel = () => LEVELS.indexOf((process.env.TERRA_LOG ?? "warn").toLowerCase());

/** Shows a session's events. They come from within the turn, which a fault in drawing must not end. */
export function renderer(screen: Screen): EventBus {
  const drawing = eventsAsLines(screen);
  let hasWarned = false;
  return {
    emit(event) {
      try {
        drawing.emit(event);
      } catch (error) {
        if (!hasWarned) {
          printError(`Some output could not be drawn (${messageOf(error)}). The work goes on.`);
        }
        hasWarned = true;
      }
    },
  };
}

/** Plain lines: one for each tool call, short diffs, and a receipt. */
function eventsAsLines(screen: Screen): EventBus {
  const { style } = screen;
  const who = (agent: string) => agent === "main" ? "" : `[${agent}] `;
  const indented = (lines: string[]) => lines.forEach((line) => screen.line(`  ${line}`));
  const call = ({ agent, tool, subject }: { agent: string; tool: string; subject: string }) =>
    plain(`${who(agent)}${tool} ${clip(subject, 300)}`).trim();
  const verdicts = new Map<string, string>();

  let thought = "";

  /** Line by line, so that it never runs into the reply. */
  function think(delta: string): void {
    const lines = (thought + plain(delta)).split("\n");
    thought = lines.pop() ?? "";
    for (const line of lines.filter((one) => one.trim())) screen.line(style.dim(`  ${line}`));
  }

  function toolResult(event: TerraEvent & { type: "tool_result" }): void {
    const summary = fit(plain(event.summary), Math.floor(screen.columns / 2));
    const subject = fit(call(event), Math.max(12, screen.columns - Bun.stringWidth(summary) - 5));
    screen.line(
      `${event.ok ? style.green("✓") : style.red("✗")} ${subject}  ${style.dim(summary)}`,
    );
    const verdict = verdicts.get(event.agent);
    verdicts.delete(event.agent);
    if (verdict && (!event.ok || !verdict.includes(" asks: "))) indented([style.yellow(verdict)]);
    else if (event.diff && screen.onTerminal) {
      indented(
        numberedDiff(event.diff, style, {
          columns: screen.columns - 2,
          most: SHORT_DIFF + 1,
          cuts: true,
        }),
      );
    } else if (event.diff) {
      indented(diffLines(event.diff.replace(/^@@.*\n/, ""), style, SHORT_DIFF, screen.columns - 3));
    }
    // A run with a label is on other files than the user's, and is often meant to fail.
    const ranHere = (event.tool === "bash" || event.tool === "check") &&
      !event.summary.includes(": ");
    if (
      screen.onTerminal && ranHere && !event.ok &&
      !(verdict && /blocked|refused|approval/.test(event.summary))
    ) {
      const lines = plain(event.text).split("\n").filter((line) =>
        line.trim() && !/^\[(Exit code|Sandbox:)/.test(line)
      );
      indented(
        lines.slice(-TAIL_LINES).map((line) =>
          style.dim(fit(line.replaceAll("\t", "  "), screen.columns - 3))
        ),
      );
    }
    const notes = event.tool === "bash" || event.tool === "check"
      ? event.text.match(/^\[(Sandbox: .*)\]$/gm) ?? []
      : [];
    indented(notes.map((note) => style.yellow(plain(note.slice(1, -1)))));
  }

  return {
    emit(event) {
      if (thought && event.type !== "thinking") think("\n");
      switch (event.type) {
        case "request":
          if (logLevel() === 0) {
            screen.line(
              style.dim(`${event.agent}: request ${event.step}, about ${event.tokens} tokens`),
            );
          }
          return screen.wait?.(`${who(event.agent)}thinking`);
        case "text":
          return event.agent === "main" ? screen.stream?.(plain(event.delta)) : undefined;
        case "thinking":
          return think(event.delta);
        case "model":
          return screen.line(style.yellow(plain(`! ${event.model} takes over (${event.reason}).`)));
        case "reply":
          if (!screen.stream && !event.final && event.text.trim() && event.agent === "main") {
            screen.line(plain(event.text.trim()));
          }
          return;
        case "tool_call":
          return screen.wait?.(call(event));
        case "tool_result":
          return toolResult(event);
        case "verdict": {
          const verb = { block: "blocks", ask: "asks", warn: "warns" }[event.verdict];
          const text = plain(`${event.cage} cage ${verb}: ${event.reason.split("\n")[0]}`);
          if (event.verdict === "warn" && event.cage === "action") {
            return logLevel() <= 1 ? screen.line(style.dim(text)) : undefined;
          }
          if (event.tool === "reply") screen.line(style.yellow(`! ${text}`));
          else verdicts.set(event.agent, text);
          return;
        }
        case "approval":
          if (event.answer !== "nobody") verdicts.delete(event.agent);
          return;
        case "notice":
          if (event.level === "debug" ? logLevel() !== 0 : logLevel() > 2) return;
          return screen.line(
            event.level === "warn"
              ? style.yellow(`! ${plain(event.text)}`)
              : style.dim(plain(event.text)),
          );
        case "receipt":
          screen.wait?.(undefined);
          if (event.receipt.usage.input > 0 || event.receipt.changed.length > 0) {
            receiptLines(event.receipt).forEach((line) => screen.line(style.dim(line)));
          }
      }
    },
  };
}

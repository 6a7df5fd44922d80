import type { TypedLine } from "../../lib/session/mod.ts";
import type { Screen } from "../render/renderer.ts";

/** Why Esc aborts the work. Unlike Ctrl-C, it lets a correction through. */
export const ESCAPED = new DOMException("Interrupted.", "AbortError");

/** What the REPL needs of a terminal or a pipe. */
export interface Console {
  /** For progress. */
  screen: Screen;
  /** For replies and the output of commands. `text` is already safe to show. */
  say(text: string): void;
  /**
   * The next message or command. `undefined` at the end of input, or on a terminal once `signal`
   * aborts.
   */
  read(prompt: string, signal?: AbortSignal): Promise<TypedLine | undefined>;
  /** Puts text into the line being typed. Where there is none, it is shown. */
  insert(text: string): void;
  /** The answer to a question: a line that `fits`. `undefined` if there is nobody to give one. */
  ask(
    prompt: string,
    options?: { fits?(text: string): boolean; signal?: AbortSignal; secret?: boolean },
  ): Promise<string | undefined>;
  /** Runs `work`, during which lines go to `onLine` and Ctrl-C aborts the signal. */
  busy<T>(work: (signal: AbortSignal) => Promise<T>, onLine: (line: TypedLine) => void): Promise<T>;
  /** Only on a terminal. `undefined` if the user's editor fails. */
  edit?(text: string): string | undefined;
  close(): void;
}

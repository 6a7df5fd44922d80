import type { FileChange, Result } from "../base/mod.ts";
import type { Answer } from "../executor/mod.ts";
import type { UndoReport } from "../undo/mod.ts";

/** What a line of the user's leads to. Each frontend shows it in its own way. */
export type Output =
  | { kind: "text"; text: string }
  | { kind: "table"; rows: string[][] }
  | { kind: "diff"; files: FileChange[] }
  /** With `lastTurnIdle`, what was reversed is older than the last turn, which changed nothing. */
  | {
    kind: "reversal";
    verb: "undo" | "redo" | "discard";
    report: UndoReport;
    preview?: boolean;
    lastTurnIdle?: boolean;
  }
  /** A turn has ended. */
  | { kind: "result"; result: Result }
  /** Text for the line that the user is typing. */
  | { kind: "insert"; text: string }
  /** The frontend should go on with this session instead. */
  | { kind: "resume"; id: string }
  | { kind: "quit" };

/** The user's end of a conversation. */
export interface Frontend {
  /**
   * The user sits at this machine, so `!command`, `@path` and the commands that are marked `local`
   * work.
   */
  readonly local: boolean;
  /** A person reads and types, as opposed to a script. */
  readonly interactive?: boolean;
  /** Its own, for what a session does not know of. Each shows the text that it returns. */
  readonly commands?: readonly { name: string; help: string; run(): Promise<string> }[];
  /** The text as the user's editor leaves it, or `undefined` if there is none. */
  edit?(text: string): string | undefined;
  show(output: Output): void | Promise<void>;
  /** A line that `fits`, or `undefined` if there is nobody to give one. */
  ask(prompt: string, fits: (line: string) => boolean): Promise<string | undefined>;
}

/** Reads a typed yes or no, in English or Chinese. A no may give its reason. */
export function yesOrNo(text: string): Answer | undefined {
  if (/^(y|yes|是|好)$/i.test(text.trim())) return { kind: "yes" };
  const [no, reason] = /^(?:no?|不)(?:$|[\s,:.，]+(.*))/is.exec(text.trim()) ?? [];
  return no ? { kind: "no", reason } : undefined;
}

import type { ZodType } from "zod";
import type { Actor } from "../base/mod.ts";
import type { Action } from "../caging/mod.ts";
import type { PathFact } from "../config/mod.ts";
import type { Image } from "../model/mod.ts";

export interface ToolOutput {
  /** What the model reads. */
  text: string;
  /** The few words that the user sees. */
  summary?: string;
  diff?: string;
  images?: Image[];
  error?: boolean;
  /** Ends the turn, and puts this question to the user. */
  question?: string;
}

/** The lines from `first` on, up to `next`, which is absent at the file's end. */
export interface SeenPart {
  first: number;
  next?: number;
}

/** The one path that the cages judged, and the only ways to touch it. */
export interface JudgedFile extends PathFact {
  /** The file's bytes, or `undefined` if there is no such file. */
  read(): Buffer | undefined;
  /** Records that the agent has now seen this content, or the `part` of it. */
  markSeen(content: Buffer, part?: SeenPart): void;
  /** Checkpointed and atomic. Refused unless the action was a write. */
  write(content: Buffer): void;
}

export const STRAYS_STOPPED = "Processes that it left running were stopped.";

export interface CommandOutcome {
  /** The head and tail of both streams, masked. */
  output: string;
  end: { kind: "exit"; code: number } | { kind: "timeout" | "interrupted" } | {
    kind: "running";
    artifact: string;
  };
  /** What Terra saw beyond the output: denials, rollbacks, stopped children. */
  notes: string[];
}

/** A tool can do only what its action described: the executor hands it nothing else. */
export interface ToolContext {
  actor: Actor;
  signal: AbortSignal;
  /** The bytes of a result that the model's window has room for. */
  room: number;
  /** For a `read` or `write` action. */
  file(): JudgedFile;
  /** For a `shell` action. */
  runCommand(timeoutSeconds: number): Promise<CommandOutcome>;
}

interface ToolHead<Input> {
  name: string;
  description: string;
  input: ZodType<Input>;
  /** Sent to the model instead of the schema of `input`, for tools that bring their own. */
  parameters?: Record<string, unknown>;
  /**
   * Turns the argument names that other agents have taught models into this tool's.
   * A tool that has it refuses any other name that it does not know.
   */
  translate?(given: Record<string, unknown>): Record<string, unknown>;
  /** Arguments that it takes, but that are not worth their tokens in every request. */
  unlisted?: readonly string[];
  /** Only the models that match are told of it. */
  offeredTo?: RegExp;
  /** It keeps its results within `ToolContext.room` by itself. */
  paged?: boolean;
  action(input: Input): Action;
  /** The call in a few words, for the user. */
  subject(input: Input): string;
}

export interface Tool<Input = unknown> extends ToolHead<Input> {
  /** Throw a `TerraError` to tell the model what to mend. */
  run(input: Input, context: ToolContext): ToolOutput | Promise<ToolOutput>;
}

export const defineTool = <Input>(tool: Tool<Input>): Tool => tool;

export interface Edit {
  content: Buffer;
  /** How the result begins, such as "Created". */
  done: string;
}

/**
 * A tool that only describes a change, and is handed no means to make it. The executor shows it, and
 * then applies it.
 */
export interface EditingTool<Input = unknown> extends ToolHead<Input> {
  edit(input: Input, file: { shown: string; content: Buffer | undefined }): Edit;
}

export const defineEditingTool = <Input>(tool: EditingTool<Input>): EditingTool => tool;

export interface PartialCall {
  tool: Tool | EditingTool;
  input: unknown;
}

/**
 * A tool that stands for several calls of others. Each goes through the executor, once all of them seem
 * able to.
 */
export interface CompoundTool<Input = unknown> extends ToolHead<Input> {
  parts(input: Input): PartialCall[];
}

export const defineCompoundTool = <Input>(tool: CompoundTool<Input>): CompoundTool => tool;

export type AnyTool = Tool | EditingTool | CompoundTool;

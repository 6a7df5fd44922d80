export interface ToolCall {
  id: string;
  name: string;
  /** JSON text, exactly as the model wrote it; it may be malformed. */
  arguments: string;
  /** Fields that the endpoint attached and wants back, such as a signature. */
  extra?: Record<string, unknown>;
}

export interface AssistantMessage {
  role: "assistant";
  text: string;
  calls: ToolCall[];
  reasoning?: string;
  /** Signed reasoning blocks, which only the model named in `model` accepts back. */
  sealed?: unknown[];
  model?: string;
}

export type Message =
  | { role: "user"; text: string }
  | AssistantMessage
  | { role: "tool"; id: string; text: string; error?: boolean };

export interface ToolSchema {
  name: string;
  description: string;
  parameters: Record<string, unknown>;
}

/** `input` includes `cached`. */
export interface Usage {
  input: number;
  cached: number;
  output: number;
}

export const noUsage = (): Usage => ({ input: 0, cached: 0, output: 0 });

export const addUsage = (a: Usage, b: Usage): Usage => ({
  input: a.input + b.input,
  cached: a.cached + b.cached,
  output: a.output + b.output,
});

import { resolve } from "node:path";
import type {
  SessionUpdate,
  ToolCallContent,
  ToolCallUpdate,
  ToolKind,
} from "@agentclientprotocol/sdk";
import { clip, type TerraEvent } from "../../lib/base/mod.ts";
import type { ApprovalRequest } from "../../lib/executor/mod.ts";

type ShownCall = Extract<TerraEvent, { type: "tool_call" }>;

const KINDS = new Map<string, ToolKind>([
  ["read_file", "read"],
  ["write_file", "edit"],
  ["edit_file", "edit"],
  ["apply_patch", "edit"],
  ["bash", "execute"],
  ["check", "execute"],
  ["grep", "search"],
  ["glob", "search"],
  ["repo_map", "search"],
  ["recall", "search"],
  ["web_fetch", "fetch"],
  ["plan", "think"],
]);

/** An editor renders Markdown, and output must stay text. */
export function fenced(text: string, language = ""): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, { length }) => Math.max(most, length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${text}\n${fence}`;
}

const textContent = (text: string): ToolCallContent => ({
  type: "content",
  content: { type: "text", text },
});

/** Each hunk of a unified diff, as its lines before and after. */
function diffContent(path: string, diff: string): ToolCallContent[] {
  const hunks = diff.split(/^(?=@@ )/m).filter((hunk) => hunk.startsWith("@@ "));
  if (hunks.length === 0) return [textContent(diff)];
  return hunks.map((hunk) => {
    const lines = hunk.split("\n").slice(1);
    const side = (sign: string) =>
      lines.filter((line) => line[0] === " " || line[0] === sign).map((line) =>
        `${line.slice(1)}\n`
      ).join("");
    return {
      type: "diff",
      path,
      oldText: hunk.startsWith("@@ -0,0") ? null : side("-"),
      newText: side("+"),
    };
  });
}

/**
 * A session's tool calls, as an editor shows them. Models repeat their ids, so each call gets a new
 * one.
 */
export class ToolCalls {
  readonly #open = new Map<ShownCall, string>();

  constructor(private readonly cwd: string) {}

  begin(call: ShownCall): SessionUpdate {
    const { agent, tool, subject } = call;
    const toolCallId = crypto.randomUUID();
    this.#open.set(call, toolCallId);
    return {
      sessionUpdate: "tool_call",
      toolCallId,
      title: `${agent === "main" ? "" : `[${agent}] `}${tool} ${clip(subject, 200)}`.trim(),
      kind: KINDS.get(tool) ?? "other",
      status: "in_progress",
      locations: tool.endsWith("_file") && subject ? [{ path: resolve(this.cwd, subject) }] : [],
    };
  }

  #find(agent: string, fits: (call: ShownCall) => boolean): [ShownCall, string] | undefined {
    return [...this.#open].findLast(([call]) => call.agent === agent && fits(call));
  }

  end(
    { agent, id, subject, ok, text, diff }: Extract<TerraEvent, { type: "tool_result" }>,
  ): SessionUpdate | undefined {
    const [call, toolCallId] = this.#find(agent, (open) => open.id === id) ?? [];
    if (!call || !toolCallId) return undefined;
    this.#open.delete(call);
    const content = diff
      ? diffContent(resolve(this.cwd, subject), diff)
      : [textContent(fenced(text))];
    return {
      sessionUpdate: "tool_call_update",
      toolCallId,
      status: ok ? "completed" : "failed",
      content,
    };
  }

  /** The whole subject is shown, however long: what is cut off cannot be approved. */
  asked({ agent, tool, subject, reasons, diff }: ApprovalRequest): ToolCallUpdate {
    const [, toolCallId = crypto.randomUUID()] = this.#find(agent, (call) => call.tool === tool) ??
      [];
    const isFile = tool.endsWith("_file");
    const change = diff &&
      (isFile
        ? diffContent(resolve(this.cwd, subject), diff)
        : [textContent(fenced(diff, "diff"))]);
    const content = [textContent(fenced([subject, ...reasons].join("\n"))), ...change || []];
    return { toolCallId, title: `${tool} ${subject}`, kind: KINDS.get(tool) ?? "other", content };
  }
}

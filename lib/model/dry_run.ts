import * as z from "zod";
import { invalid, jsonLines, oneOf, readText, ROLES, TerraError } from "../base/mod.ts";
import { blocksOfType, textBlocks, textOf } from "./message.ts";
import type { ModelRequest, Provider, Reply } from "./provider.ts";

const scriptLine = z.strictObject({
  agent: oneOf(["main", ...ROLES, "summary"]).default("main"),
  text: z.string().nullish(),
  tool_calls: z.array(z.object({ name: z.string(), arguments: z.unknown().optional() })).nullish(),
});

type ScriptLine = z.infer<typeof scriptLine>;

/** The replies of a scripted model, each given once. */
export class Script {
  /** By role, with the next line last. */
  readonly #unread: Map<string, ScriptLine[]>;
  /** By sub-agent, the lines that are set aside for it. */
  readonly #taken = new Map<string, ScriptLine[]>();

  constructor(private readonly file: string) {
    const text = readText(file, 256);
    if (text === undefined) {
      throw invalid(`There is no script at ${file}. Give --script a JSON Lines file.`);
    }
    this.#unread = Map.groupBy(jsonLines(text, scriptLine, file), ({ agent }): string => agent);
    for (const lines of this.#unread.values()) lines.reverse();
  }

  /** Sub-agents run side by side, so each takes its role's lines up to the next answer at once. */
  #linesFor({ agent, subAgent }: ModelRequest): ScriptLine[] {
    const unread = this.#unread.get(agent) ?? [];
    if (!subAgent) return unread;
    const own = this.#taken.get(subAgent) ?? [];
    const answer = unread.findLastIndex(({ tool_calls }) => !tool_calls?.length);
    if (own.length === 0) this.#taken.set(subAgent, unread.splice(Math.max(0, answer)));
    return this.#taken.get(subAgent) ?? [];
  }

  next(request: ModelRequest): Reply {
    const line = this.#linesFor(request).pop();
    if (!line) {
      throw new TerraError(
        `The script ${this.file} has no reply left for ${request.agent}. Add a line to it.`,
      );
    }
    const calls = (line.tool_calls ?? []).map(({ name, arguments: input = {} }) => ({
      id: "",
      name,
      arguments: typeof input === "string" ? input : JSON.stringify(input),
    }));
    return { content: textBlocks(line.text ?? ""), calls };
  }
}

function echo({ messages }: ModelRequest): Reply {
  const sent = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
  return { content: textBlocks(`[dry-run] ${sent.map(textOf).join("\n\n")}`), calls: [] };
}

/**
 * Needs no network. Alone it answers with what it was sent; with a script it plays one line for
 * each request.
 */
export function dryRun(window: number, script: Script | undefined): Provider {
  return {
    model: "dry-run",
    window,
    async complete(request, { signal, onText }) {
      // A real model lets timers and signals in between steps.
      await new Promise(setImmediate);
      signal.throwIfAborted();
      const reply = script?.next(request) ?? echo(request);
      for (const { text } of blocksOfType(reply.content, "text")) onText(text);
      return reply;
    },
  };
}

import * as z from "zod";
import { invalid, jsonLines, oneOf, readText, ROLES, TerraError } from "../base/mod.ts";
import { blocksOfType, textBlocks, textOf } from "./message.ts";
import type { ModelRequest, Provider, Reply } from "./provider.ts";

const scriptLine = z.strictObject({
  agent: oneOf(["main", ...ROLES, "summary"]).default("main"),
  text: z.string().nullish(),
  tool_calls: z.array(z.object({ name: z.string(), arguments: z.unknown().optional() })).nullish(),
});

function loadScript(file: string): Map<string, z.infer<typeof scriptLine>[]> {
  const text = readText(file, 256);
  if (text === undefined) {
    throw invalid(`There is no script at ${file}. Give --script a JSON Lines file.`);
  }
  const lines = Map.groupBy(jsonLines(text, scriptLine, file), ({ agent }): string => agent);
  for (const queue of lines.values()) queue.reverse();
  return lines;
}

function echo({ messages }: ModelRequest): Reply {
  const sent = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
  return { content: textBlocks(`[dry-run] ${sent.map(textOf).join("\n\n")}`), calls: [] };
}

/**
 * Needs no network. Alone it answers with what it was sent; with a script it plays one line for
 * each request.
 */
export function dryRun(window: number, file: string | undefined): Provider {
  const script = file === undefined ? undefined : loadScript(file);
  const next = (request: ModelRequest): Reply => {
    if (!script) return echo(request);
    const line = script.get(request.agent)?.pop();
    if (!line) {
      throw new TerraError(
        `The script ${file} has no reply left for ${request.agent}. Add a line to it.`,
      );
    }
    const calls = (line.tool_calls ?? []).map(({ name, arguments: input = {} }) => ({
      id: "",
      name,
      arguments: typeof input === "string" ? input : JSON.stringify(input),
    }));
    return { content: textBlocks(line.text ?? ""), calls };
  };
  return {
    model: "dry-run",
    window,
    async complete(request, { signal, onText }) {
      // A real model lets timers and signals in between steps.
      await new Promise(setImmediate);
      signal.throwIfAborted();
      const reply = next(request);
      for (const { text } of blocksOfType(reply.content, "text")) onText(text);
      return reply;
    },
  };
}

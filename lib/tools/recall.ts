import * as z from "zod";
import { count } from "../base/mod.ts";
import { defineTool, type Tool } from "../executor/mod.ts";
import { type AgentMemory, parseQuery } from "../memory/mod.ts";

export const recall = (memory: Pick<AgentMemory, "recall">): Tool =>
  defineTool({
    name: "recall",
    description:
      'Search memory, in plain words or as @mem["key"], @L1[*], @search("words", 5), @top(10).',
    input: z.object({ query: z.string().min(1) }),
    action({ query }) {
      const parsed = parseQuery(query);
      return { kind: "recall", level: parsed.kind === "level" ? parsed.level : undefined };
    },
    subject: ({ query }) => query,
    async run({ query }, { actor }) {
      const lines = await memory.recall(parseQuery(query), actor);
      return {
        text: lines.join("\n") || "Nothing is remembered about that.",
        summary: count(lines.length, "entry", "entries"),
      };
    },
  });

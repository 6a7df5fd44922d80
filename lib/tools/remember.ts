import * as z from "zod";
import { oneOf } from "../base/mod.ts";
import { type Action, LEVELS } from "../caging/mod.ts";
import { defineTool, type Tool } from "../executor/mod.ts";
import { type AgentMemory, noteKey } from "../memory/mod.ts";
import { pathInput } from "./shared.ts";

type RememberInput = Action & { kind: "remember" };

const text = (most: number) =>
  z.string().trim().min(1).max(most).refine(
    (value) => !value.includes("\0"),
    "must not hold a NUL character",
  );
const input = z.object({
  content: text(8000),
  key: text(200).optional(),
  level: oneOf(LEVELS).optional(),
  evidence: z.object({ path: pathInput, quote: text(2000) }).optional(),
});

const actionOf = (
  { content, key, level = "L2", evidence }: z.infer<typeof input>,
): RememberInput => ({
  kind: "remember",
  level,
  key: key ?? noteKey(content),
  evidence,
});

export const remember = (memory: Pick<AgentMemory, "remember">): Tool =>
  defineTool({
    name: "remember",
    description:
      "Keep a fact for later sessions. L2: hypothesis (default), L4: failed path, L5: idea, " +
      "L6: project knowledge for the user to review. evidence quotes a file.",
    input,
    action: actionOf,
    subject: ({ content }) => content,
    async run(given, { actor }) {
      const stored = await memory.remember(actionOf(given), given.content, actor);
      return { text: `Remembered as ${stored}.`, summary: stored };
    },
  });

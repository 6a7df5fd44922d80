import * as z from "zod";
import { defineTool } from "../executor/mod.ts";

export const askUser = defineTool({
  name: "ask_user",
  description: "End the turn with a question that only the user can answer.",
  input: z.object({ question: z.string().min(1) }),
  action: () => ({ kind: "internal" }),
  subject: ({ question }) => question,
  run: ({ question }) => ({
    text: "Asked. The answer will be the user's next message.",
    summary: "asked",
    question,
  }),
});

import * as z from "zod";
import { defineTool, STEP_STATUSES, type Tool } from "../base/mod.ts";

const sentences = z.array(z.string().min(1).max(1000)).max(20).optional();
const input = z.object({
  intent: z.string().max(1000).optional(),
  files: sentences,
  constraints: sentences,
  success: sentences,
  questions: sentences,
  steps: z.array(z.object({
    id: z.coerce.string().max(40),
    text: z.string().max(1000).optional(),
    after: z.array(z.coerce.string()).optional(),
    status: z.enum(STEP_STATUSES).optional(),
  })).optional(),
});

export type PlanInput = z.infer<typeof input>;

export const plan = (refine: (changes: PlanInput) => string): Tool =>
  defineTool({
    name: "plan",
    description:
      "Refine the goal's spec, and add or update plan steps by id. questions stop all changes until the user answers.",
    input,
    action: () => ({ kind: "internal" }),
    subject: ({ steps = [], intent = "" }) =>
      steps.map(({ id, text, status }) => text ?? `${id} ${status ?? ""}`).join("; ") || intent,
    run: (changes) => ({ text: refine(changes), summary: "updated" }),
  });

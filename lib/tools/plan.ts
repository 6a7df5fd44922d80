import * as z from "zod";
import { isRecord, renaming } from "../base/mod.ts";
import { defineTool, type Tool } from "../executor/mod.ts";
import { STEP_STATUSES } from "../log/mod.ts";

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
  /** The steps replace the earlier ones. */
  whole: z.boolean().optional(),
});

export type PlanInput = z.infer<typeof input>;

const STATUSES: Record<string, string> = {
  in_progress: "active",
  completed: "done",
  cancelled: "skipped",
};

/** Other agents send the whole list each time, without ids. */
function translateStep(step: unknown, at: number): unknown {
  if (!isRecord(step)) return step;
  const own = renaming({ text: ["content", "step", "title"] })({
    ...step,
    title: step.title ?? step.description ?? null,
  });
  return { id: at + 1, ...own, status: STATUSES[String(own.status)] ?? own.status };
}

export const plan = (refine: (changes: PlanInput) => string): Tool =>
  defineTool({
    name: "plan",
    description:
      "Keep a to-do list: add or update steps by id. In a goal, also refine its spec; questions stop all changes until answered.",
    input,
    unlisted: ["intent", "files", "whole"],
    translate(given) {
      const own = renaming({ steps: ["todos", "plan"] })(given);
      if (!Array.isArray(own.steps)) return own;
      const steps = own.steps.map(translateStep);
      const lacksIds = own.steps.every((step) => isRecord(step) && step.id === undefined);
      return {
        ...own,
        steps,
        whole: lacksIds && steps.every((step) => isRecord(step) && step.text),
      };
    },
    action: () => ({ kind: "internal" }),
    subject: ({ steps = [], intent = "" }) =>
      steps.map(({ id, text, status }) => text ?? `${id} ${status ?? ""}`).join("; ") || intent,
    run: (changes) => ({ text: refine(changes), summary: "updated" }),
  });

import * as z from "zod";
import type { Notes } from "./task.ts";

/** The notes that a task has once it has met a forge. */
const published = z.object({
  /** It is there, though empty, from before the first push. */
  pull: z.object({ number: z.int(), url: z.string(), pushed: z.string() }).partial().optional(),
  /** What became of its pull request, or of its issue. */
  ended: z.enum(["merged", "closed"]).optional(),
});
export type Published = z.infer<typeof published>;

export const publishedIn = (notes: Notes = {}): Published => published.safeParse(notes).data ?? {};

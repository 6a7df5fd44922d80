// What the routes answer with. Each handler is type-checked against its shape, and the OpenAPI
// document is made from it.
import * as z from "zod";
import { EXIT_CODES, type Status } from "../../lib/base/mod.ts";
import { AUTHORITIES, LEVELS } from "../../lib/caging/mod.ts";
import { SCOPES } from "../../lib/memory/mod.ts";

const texts = z.array(z.string());
const time = z.iso.datetime();
const statuses = Object.keys(EXIT_CODES) as Status[];

export const problem = z.object({ error: z.string() });

const verification = z.object({
  command: z.string(),
  passed: z.boolean(),
  baseline_passed: z.boolean().nullable(),
  tampered: texts,
  verdict: z.enum(["proved", "unbroken", "needs_review", "failed", "unchanged"]).nullish(),
  reasons: texts.optional(),
  checks: z.array(
    z.object({
      command: z.string(),
      folder: z.string(),
      passed: z.boolean(),
      baseline_passed: z.boolean().nullable(),
    }),
  ).optional(),
  tests: z.object({ passed: z.int(), failed: z.int(), skipped: z.int() }).nullish(),
  fixed: texts.optional(),
  broken: texts.optional(),
  still_failing: texts.optional(),
  removed: texts.optional(),
  new: texts.optional(),
  test_files: texts.optional(),
  expectations: z.array(z.object({ path: z.string(), diff: z.string() })).optional(),
  unseen: texts.optional(),
  untested: z.array(z.object({ path: z.string(), line: z.int(), probe: z.string() })).optional(),
  probes: z.object({ noticed: z.int(), missed: z.int(), unusable: z.int(), untried: z.int() })
    .optional(),
});

export const taskState = z.object({
  id: z.string(),
  task: z.string(),
  branch: z.string().nullable(),
  status: z.enum([...statuses, "queued", "running", "awaiting_approval"]),
  answer: z.string(),
  session: z.string().nullable(),
  steps: z.int(),
  changed: texts,
  refused: z.array(
    z.object({
      tool: z.string(),
      cage: z.string(),
      verdict: z.enum(["block", "ask"]),
      reason: z.string(),
    }),
  ),
  questions: texts,
  verification: verification.nullable(),
  usage: z.object({ input: z.number(), cached: z.number(), output: z.number() }),
  error: z.string().nullable(),
});

export const approval = z.object({
  id: z.string(),
  task: z.string(),
  agent: z.string(),
  tool: z.string(),
  subject: z.string(),
  reasons: texts,
  diff: z.string().optional(),
  standing: texts,
  grants: z.array(
    z.object({ setting: z.string(), value: z.union([z.string(), z.number()]).optional() }),
  ),
  needs_person: z.boolean(),
});

export const answer = z.enum(["yes", "no", "always", "project", "everywhere"]);

export const session = z.object({ id: z.string(), updated: time, title: z.string() });

export const memoryEntry = z.object({
  key: z.string(),
  content: z.string(),
  level: z.enum(LEVELS),
  scope: z.enum(SCOPES),
  owner: z.string(),
  version: z.int(),
  authority: z.enum(AUTHORITIES),
  evidence: z.object({ path: z.string(), quote: z.string(), hash: z.string() }).nullable(),
  created_at: time,
  updated_at: time,
  accessed_at: time,
  access_count: z.int(),
});

export const audit = z.object({
  chain: z.object({
    ok: z.boolean(),
    entries: z.int(),
    problem: z.string().nullable(),
    key: z.string(),
  }),
  entries: z.array(
    z.object({
      seq: z.int(),
      kind: z.string(),
      session: z.string().optional(),
      agent: z.string().optional(),
    }),
  ),
});

/** One server-sent event. Its data is one of `run`'s events, as JSON. */
export const sentEvent = z.object({ id: z.string().optional(), data: z.string().optional() });

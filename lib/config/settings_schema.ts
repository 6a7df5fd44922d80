import * as z from "zod";
import { APPROVAL_MODES, oneOf } from "../base/mod.ts";
import { PRESETS } from "../model/mod.ts";

const text = z.string().trim().min(1, "must not be empty");
const amount = z.number().positive();
const whole = z.int().positive();
const seconds = amount.max(2_000_000);
const httpUrl = z.string().trim().refine(
  (url) => /^https?:\/\//i.test(url) && URL.canParse(url),
  "expected a URL such as http://127.0.0.1:8080/v1",
);

const agent = z.strictObject({ model: text, token_budget: whole }).partial();

export const settingsSchema = z.strictObject({
  version: z.literal(1, "this Terra reads only version 1. Upgrade Terra").default(1),
  approval: oneOf(APPROVAL_MODES).default("auto"),
  sandbox: oneOf(["on", "off"]).default("on"),
  guardian: oneOf(["off", "high", "all"]).default("off"),
  guardian_timeout_s: seconds.default(60),
  agents: z.strictObject({ worker: agent, explorer: agent, monitor: agent }).partial().prefault({}),
  hooks: z.array(z.strictObject({
    event: oneOf(["before_tool", "after_tool", "prompt", "waiting"]),
    command: text,
    tools: z.array(text).optional(),
    timeout_s: seconds.default(10),
  })).default([]),
  mcp: z.record(
    z.string().regex(/^[a-z][\w-]{0,23}$/i),
    z.strictObject({
      command: text.optional(),
      args: z.array(z.string()).default([]),
      env: z.record(z.string(), z.string()).default({}),
      url: httpUrl.optional(),
      headers: z.record(z.string(), z.string()).default({}),
      start_timeout_s: seconds.default(10),
      timeout_s: seconds.default(60),
    }).refine(({ command, url }) => !command !== !url, "give either command or url"),
  ).default({}),
  /** Each extension's own settings. Only the user's file may hold them. */
  extensions: z.record(z.string(), z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]))).default({}),
  disable_extensions: z.array(text).default([]),
  provider: z.strictObject({
    name: oneOf([...Object.keys(PRESETS), "dry-run"]).optional(),
    base_url: httpUrl.optional(),
    model: text.optional(),
    api_key: text.optional(),
    context_window: whole.min(1024).optional(),
    max_output_tokens: whole.optional(),
    idle_timeout_s: seconds.default(600),
    max_retries: z.int().min(0).max(20).default(5),
  }).prefault({}),
  limits: z.strictObject({
    max_steps: whole.optional(),
    max_tokens: whole.optional(),
    max_seconds: seconds.optional(),
    max_cost: amount.optional(),
    daily_requests: whole.optional(),
  }).prefault({}),
  /** For a million tokens, in the currency of `max_cost`. */
  prices: z.strictObject({ input: z.number().min(0), cached: z.number().min(0), output: z.number().min(0) })
    .partial().prefault({}),
});

export type Settings = z.infer<typeof settingsSchema>;

import * as z from "zod";
import { httpUrl, oneOf, someText, timerSeconds } from "../base/mod.ts";
import { providerSettings } from "../model/mod.ts";
import { APPROVAL_MODES } from "./permissions.ts";
import { domainPattern } from "./domains.ts";

const amount = z.number().positive();
const whole = z.int().positive();

const agent = z.strictObject({ model: someText, token_budget: whole }).partial();

export const mcpServer = z.strictObject({
  command: someText.optional(),
  args: z.array(z.string()).default([]),
  env: z.record(z.string(), z.string()).default({}),
  url: httpUrl.optional(),
  /** The URL speaks the older transport. */
  sse: z.boolean().optional(),
  headers: z.record(z.string(), z.string()).default({}),
  /** For an authorisation server that registers no client by itself. */
  client_id: someText.optional(),
  callback_port: z.int().min(1).max(65535).optional(),
  start_timeout_s: timerSeconds.default(10),
  timeout_s: timerSeconds.default(60),
}).refine(({ command, url }) => !command !== !url, "give either command or url");

export type McpSettings = z.infer<typeof mcpServer>;

export const settingsSchema = z.strictObject({
  version: z.literal(1, "this Terra reads only version 1. Upgrade Terra").default(1),
  approval: oneOf(APPROVAL_MODES).default("auto"),
  sandbox: oneOf(["on", "off"]).default("on"),
  /** Hosts that commands may reach in every project. */
  domains: z.array(domainPattern).default([]),
  private_domains: z.array(domainPattern).default([]),
  guardian: oneOf(["off", "high", "all"]).default("off"),
  guardian_timeout_s: timerSeconds.default(60),
  agents: z.strictObject({ worker: agent, explorer: agent, monitor: agent }).partial().prefault({}),
  hooks: z.array(z.strictObject({
    event: oneOf(["before_tool", "after_tool", "prompt", "waiting"]),
    command: someText,
    tools: z.array(someText).optional(),
    timeout_s: timerSeconds.default(10),
  })).default([]),
  mcp: z.record(
    z.string().regex(/^[a-z][\w-]{0,23}$/i),
    mcpServer,
  ).default({}),
  /** Each extension's own settings. Only the user's file may hold them. */
  extensions: z.record(
    z.string(),
    z.record(z.string(), z.union([z.string(), z.number(), z.boolean()])),
  ).default({}),
  disable_extensions: z.array(someText).default([]),
  provider: providerSettings.prefault({}),
  limits: z.strictObject({
    max_steps: whole.optional(),
    max_tokens: whole.optional(),
    max_seconds: timerSeconds.optional(),
    max_cost: amount.optional(),
    daily_requests: whole.optional(),
    task_requests: whole.optional(),
    task_seconds: timerSeconds.optional(),
  }).prefault({}),
  /** For a million tokens, in the currency of `max_cost`. */
  prices: z.strictObject({
    input: z.number().min(0),
    cached: z.number().min(0),
    output: z.number().min(0),
  })
    .partial().prefault({}),
});

export type Settings = z.infer<typeof settingsSchema>;

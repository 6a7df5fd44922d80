import * as z from "zod";
import { httpUrl, oneOf, someText, timerSeconds } from "../base/mod.ts";
import { EFFORTS } from "./effort.ts";
import { PRESETS } from "./presets.ts";

/** The `[provider]` table of the settings. */
export const providerSettings = z.strictObject({
  name: oneOf([...Object.keys(PRESETS), "dry-run"]).optional(),
  base_url: httpUrl.optional(),
  model: someText.optional(),
  protocol: oneOf(["chat", "responses", "anthropic"]).optional(),
  effort: oneOf(EFFORTS).optional(),
  fallback: someText.optional(),
  escalate: someText.optional(),
  api_key: someText.optional(),
  headers: z.record(z.string().regex(/^[\w-]+$/, "give a header's name"), z.string()).optional(),
  context_window: z.int().positive().min(1024).optional(),
  max_output_tokens: z.int().positive().optional(),
  idle_timeout_s: timerSeconds.default(600),
  max_retries: z.int().min(0).max(20).default(5),
});

export type ProviderSettings = z.infer<typeof providerSettings>;

import { resolve } from "node:path";
import * as z from "zod";
import { checked } from "../../lib/base/mod.ts";
import type { TerraOptions } from "../../lib/repository/mod.ts";

/** The flags that several commands share, as commander parses them. */
export interface CommonFlags {
  asJson?: boolean;
  provider?: string;
  model?: string;
  effort?: string;
  showThinking?: boolean;
  fallback?: string;
  escalate?: string;
  script?: string;
  approval?: string;
  yes?: boolean;
  propose?: boolean;
  allow?: string[];
  allowDomain?: string[];
  publish?: string[];
  ext?: string[];
  sandbox?: string;
  maxSteps?: string;
  maxTokens?: string;
  maxSeconds?: string;
  maxCost?: string;
  continue?: boolean;
  resume?: string;
}

export const resumeOf = (flags: CommonFlags): string | true | undefined =>
  flags.resume ?? (flags.continue || undefined);

export function terraOptions(flags: CommonFlags): TerraOptions {
  const { provider, model, approval, allow, sandbox, maxSteps, maxTokens, maxSeconds, maxCost } =
    flags;
  return {
    extensions: flags.ext?.map((folder) => resolve(folder)),
    script: flags.script && resolve(flags.script),
    yes: flags.yes,
    effort: flags.effort,
    showThinking: flags.showThinking,
    fallback: flags.fallback,
    escalate: flags.escalate,
    allowDomains: flags.allowDomain,
    publish: flags.publish,
    ...{ provider, model, approval, allow, sandbox, maxSteps, maxTokens, maxSeconds, maxCost },
  };
}

export const jobsOf = ({ jobs }: { jobs: string }): number =>
  checked(z.coerce.number().int().min(1).max(64), jobs, "-j");

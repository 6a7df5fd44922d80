import { count, tokenCount } from "../../lib/base/mod.ts";
import { gatherInsights, type Insights } from "../../lib/insights/mod.ts";
import { Repository } from "../../lib/repository/mod.ts";
import type { CommonFlags } from "../cli/flags.ts";
import { printError, report, table } from "../cli/io.ts";

const share = ({ proved, goals }: Insights["models"][number]) => proved / goals;

/** Names a model only where it has done better than another, on enough goals to say so. */
function modelAdvice(models: Insights["models"]): string[] {
  return [...Map.groupBy(models.filter(({ goals }) => goals >= 3), ({ intent }) => intent)].flatMap(
    (
      [intent, [best, next]],
    ) =>
      best && next && share(best) > share(next)
        ? `For a ${intent}: --model ${best.model}, or --escalate ${best.model}`
        : [],
  );
}

function describe({ sessions, troubles, models }: Insights): string {
  const rows = models.map(({ intent, model, goals, proved, tokens, cost }) => [
    intent,
    model,
    `${proved} of ${goals}`,
    tokenCount(Math.round(tokens / goals)),
    cost === null ? "unknown" : (cost / goals).toFixed(4),
  ]);
  return [
    troubles.length === 0 &&
    `In ${count(sessions, "session")}, nothing kept failing, being refused or being asked about.`,
    ...troubles.map(({ count: times, kind, what, mend }) =>
      `${times}× ${kind}: ${what}\n   ${mend}`
    ),
    rows.length > 0 &&
    `\n${table([["goal", "model", "proved", "tokens each", "cost each"], ...rows])}`,
    ...modelAdvice(models),
  ].filter(Boolean).join("\n");
}

export async function insights(flags: CommonFlags): Promise<void> {
  report(flags, await gatherInsights(new Repository({}), printError), describe);
}

import { count, messageOf } from "../base/mod.ts";
import { type Call, failed } from "./call.ts";
import type { Judge } from "./judge.ts";
import type { ToolOutput } from "./tool.ts";

/** Why one of the parts would fail, as far as that can be known while nothing has changed. */
async function obstacleTo(parts: readonly Call[], judge: Judge): Promise<string | undefined> {
  const touched = new Set<string>();
  for (const part of parts) {
    const judgement = await judge.rule(part);
    const { path, commands = [] } = judgement.facts;
    const removed = commands.flatMap(({ removes }) => removes);
    const paths = [path ?? [], removed, commands.flatMap(({ writes }) => writes)].flat().map((
      { real },
    ) => real);
    const buildsOnEarlier = [path, ...removed].some((one) => one && touched.has(one.real));
    for (const real of paths) touched.add(real);
    if (buildsOnEarlier) continue;
    if (judgement.verdict === "block") {
      return await judge.consultCages(part).then(() => undefined, messageOf);
    }
    const missing = removed.find(({ type }) => type !== "file");
    if (missing) return `There is no file ${missing.shown}.`;
    try {
      part.preview?.(judgement.facts);
    } catch (error) {
      return `${part.subject}: ${messageOf(error)}`;
    }
  }
  return undefined;
}

/**
 * Nothing is changed unless every part can be. Only a refusal by the user or a hook stops it
 * halfway.
 */
export async function executeAll(
  parts: readonly Call[],
  judge: Judge,
  execute: (part: Call) => Promise<ToolOutput>,
): Promise<ToolOutput> {
  const obstacle = await obstacleTo(parts, judge);
  if (obstacle) return failed(`Nothing was changed. ${obstacle}`);
  const said: string[] = [];
  for (const [at, part] of parts.entries()) {
    const { text, error } = await execute(part);
    said.push(part.action.kind === "shell" && !error ? `Ran ${part.subject}` : text);
    if (error) {
      return failed(
        `${said.join("\n")}\nIt stopped there, after ${at} of ${parts.length} changes.`,
      );
    }
  }
  return { text: said.join("\n"), summary: count(parts.length, "change") };
}

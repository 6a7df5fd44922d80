import { basename } from "node:path";
import { count, messageOf, stat } from "../base/mod.ts";
import type { PathFact } from "../config/mod.ts";
import { lookalikeOf, spelledOut } from "../workspace/mod.ts";
import { type Call, failed } from "./call.ts";
import type { Judge } from "./judge.ts";
import type { ToolOutput } from "./tool.ts";

/** A move must not do what `write_file` would refuse: replace a file unseen, or make a name's twin. */
function obstacleToMove(
  sources: readonly PathFact[],
  targets: readonly PathFact[],
  touched: ReadonlySet<string>,
): string | undefined {
  // Where letter case is ignored, a file's new name may be its old one.
  const isSource = (real: string) => sources.some((one) => stat(one.real)?.ino === stat(real)?.ino);
  for (const { real, shown, type } of targets) {
    const taken = type === "missing" ? lookalikeOf(real) : type === "file" && real;
    if (!taken || touched.has(taken) || isSource(taken)) continue;
    return taken === real
      ? `${shown} exists. To replace it, delete it earlier in the patch.`
      : `${spelledOut(shown)} looks the same as ${spelledOut(basename(taken))}. Use another name.`;
  }
  return undefined;
}

/** Why one of the parts would fail, as far as that can be known while nothing has changed. */
async function obstacleTo(parts: readonly Call[], judge: Judge): Promise<string | undefined> {
  const touched = new Set<string>();
  for (const part of parts) {
    const judgement = await judge.rule(part);
    const { path, commands = [] } = judgement.facts;
    const removed = commands.flatMap(({ removes }) => removes);
    const written = commands.flatMap(({ writes }) => writes);
    const buildsOnEarlier = [path, ...removed].some((one) => one && touched.has(one.real));
    // An earlier part can change what is known of a file, but not where a command may write.
    if (judgement.verdict === "block" && !(buildsOnEarlier && path)) {
      return await judge.consultCages(part).then(() => undefined, messageOf);
    }
    const clash = obstacleToMove(removed, written, touched);
    if (clash) return clash;
    for (const { real } of [path ?? [], removed, written].flat()) touched.add(real);
    if (buildsOnEarlier) continue;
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

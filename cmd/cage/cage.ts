import * as z from "zod";
import { checked, invalid, messageOf, parseJson } from "../../lib/base/mod.ts";
import { type Action, CAGES, judge, quote } from "../../lib/caging/mod.ts";
import { factsOfNewSession, validate } from "../../lib/executor/mod.ts";
import { Artifacts } from "../../lib/log/mod.ts";
import { openProject } from "../../lib/repository/mod.ts";
import { workspaceTools } from "../../lib/tools/mod.ts";
import type { Project } from "../../lib/workspace/mod.ts";
import { type CommonFlags, terraOptions } from "../cli/flags.ts";
import { printError, printJson, report, stdinLines, table } from "../cli/io.ts";

export const callLine = z.object({
  tool: z.string(),
  arguments: z.record(z.string(), z.unknown()),
});

/** Turns a tool call into the action that the cages would judge. */
export function describer({ tree, places }: Project): (call: z.infer<typeof callLine>) => Action {
  const tools = workspaceTools({ tree, artifacts: new Artifacts(places.project) });
  return (call) => {
    const { tool, input } = validate({
      id: "",
      name: call.tool,
      arguments: JSON.stringify(call.arguments),
    }, tools);
    return tool.action(input);
  };
}

export function list(flags: CommonFlags): void {
  const cages = CAGES.map(({ name, goalOnly, description }) => ({
    name,
    mode: goalOnly ? "goal" : "both",
    description,
  }));
  report(
    flags,
    cages,
    () => table(cages.map(({ name, mode, description }) => [name, mode, description])),
  );
}

export async function check(
  words: string[],
  flags: CommonFlags & { batch?: boolean },
): Promise<void> {
  if ((words.length > 0) === Boolean(flags.batch)) {
    throw invalid("Give a command after --, or --batch with calls on standard input.");
  }
  const project = await openProject(terraOptions(flags));
  project.notices.forEach(printError);
  const factsFor = factsOfNewSession(project, flags.allow);
  const verdictOn = (action: Action) => {
    const { verdict, cage, reason } = judge(action, factsFor(action));
    return { verdict, cage, reason };
  };
  if (!flags.batch) {
    // One word is a whole command line; several were already split by the user's shell.
    const outcome = verdictOn({
      kind: "shell",
      command: words.length === 1 ? words.join() : words.map(quote).join(" "),
    });
    return report(
      flags,
      outcome,
      ({ verdict, cage, reason }) =>
        cage ? `${verdict} (${cage} cage): ${reason}` : "pass: it only reads.",
    );
  }
  const actionOf = describer(project);
  for await (const line of stdinLines()) {
    try {
      printJson(verdictOn(actionOf(checked(callLine, parseJson(line), "Not a tool call"))));
    } catch (error) {
      // One line out for each line in, and what cannot be judged would not run.
      printJson({ verdict: "block", cage: null, reason: messageOf(error) });
    }
  }
}

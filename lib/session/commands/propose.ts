import { checked, clip, listItems, oneOf } from "../../base/mod.ts";
import { APPROVAL_MODES } from "../../config/mod.ts";
import { yesOrNo } from "../frontend.ts";
import { type SlashCommand, unquoted } from "./command.ts";

const MOST_STEPS = 100;
const CHOICES = "[a]ccept, [e]dit, [n]o, or a change: ";

const numbered = (steps: string[]) => steps.map((step, at) => `${at + 1}. ${step}`).join("\n");

/** The last list of a text, since findings often come before the plan. */
function stepsIn(text: string): string[] {
  const start = [...text.matchAll(/^1[.)、]/gm)].at(-1)?.index ?? 0;
  const items = listItems(text.slice(start));
  return (items.length > 0 ? items : [text.trim()].filter(Boolean)).slice(0, MOST_STEPS).map((
    step,
  ) => clip(step, 1000));
}

export const proposeCommand: SlashCommand = {
  name: "propose",
  argument: "TASK",
  help: "agree on a plan before anything changes",
  local: true,
  async run({ goals, log }, { args, frontend, send, propose }) {
    const earlier = goals.plan.steps;
    for (let words = unquoted(args);;) {
      const result = await propose(words);
      const planned = goals.plan.steps === earlier ? [] : goals.plan.steps.map(({ text }) => text);
      goals.setSteps(earlier);
      if (result.status !== "done") return;
      let steps = listItems(result.answer).length === 0 && planned.length > 0
        ? planned
        : stepsIn(result.answer);
      let answer: string | undefined;
      while (
        /^e(dit)?$/i.test(answer = await frontend.ask(CHOICES, (line) => /^[^/]/.test(line)) ?? "n")
      ) {
        const edited = await frontend.edit?.(numbered(steps));
        steps = edited === undefined ? steps : stepsIn(edited);
        await frontend.show({
          kind: "text",
          text: edited === undefined
            ? "Set EDITOR to edit it, or say what to change."
            : numbered(steps),
        });
      }
      if (/^(a|accept)$/i.test(answer) || yesOrNo(answer)?.kind === "yes") {
        goals.setSteps(
          steps.map((text, at) => ({ id: String(at + 1), text, after: [], status: "pending" })),
        );
        return await send("I accept the plan, as it now stands in your to-do list. Carry it out.");
      }
      if (/^(no?|不|refuse)$/i.test(answer)) {
        log.note("The user refused that plan.");
        return "Refused. Nothing was changed.";
      }
      words = answer;
    }
  },
};

export const approvalCommand: SlashCommand = {
  name: "approval",
  argument: "[MODE]",
  help: "show or switch: auto, ask, read-only",
  local: true,
  run({ checkout: { permissions } }, { args }) {
    if (args) permissions.chooseApproval(checked(oneOf(APPROVAL_MODES), args, "/approval"));
    return `Approval: ${permissions.chosenApproval}, for this session.`;
  },
};

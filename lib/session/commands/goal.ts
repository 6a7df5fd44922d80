import { describeGoal, describePlan } from "../../goal/mod.ts";
import { type SlashCommand, unquoted } from "./command.ts";
import { sleepOn } from "./memory.ts";

export const goalCommand: SlashCommand = {
  name: "goal",
  aliases: ["g"],
  argument: "WORDS",
  help: "work until a check passes",
  run: (_, { args, send }) => send(unquoted(args), { attended: true }),
};

/** The user's claim of completion. It passes the same cage as the model's. */
export const doneCommand: SlashCommand = {
  name: "done",
  aliases: ["d"],
  help: "verify the goal and end it",
  async run(parts, { signal }) {
    const { goals, goalMode, turns } = parts;
    const error = `It is not verified, so "${goals.active.words}" stays open. /abandon leaves it.`;
    const result = await turns.run(async (limited) => {
      const ending = await goalMode.onClaim("", limited);
      return typeof ending === "object" ? ending : { status: "unverified", error };
    }, signal);
    if (result.status !== "done") return { kind: "result", result };
    goals.end();
    return `The goal is done. ${await sleepOn(parts)}`;
  },
};

export const planCommand: SlashCommand = {
  name: "plan",
  aliases: ["p"],
  help: "show the spec and the plan",
  run: ({ goals }) => (!goals.goal && describePlan(goals.plan)) || describeGoal(goals.active),
};

export const answerCommand: SlashCommand = {
  name: "answer",
  argument: "TEXT",
  help: "answer the open question",
  run({ goals }, { args, send }) {
    goals.answer(args);
    return send(args);
  },
};

export const checkCommand: SlashCommand = {
  name: "check",
  argument: "[COMMAND]",
  help: "show or set the goal's check",
  async run({ goals, goalMode, turns }, { args: command, signal }) {
    const { check } = goals.active;
    if (!command) return check?.command ?? "The goal has no check yet.";
    const result = await turns.run(async (limited) => {
      await goalMode.setCheck(command, limited);
      return { status: "done", answer: `Check: ${command}. Send a message to go on.` };
    }, signal);
    return { kind: "result", result };
  },
};

export const abandonCommand: SlashCommand = {
  name: "abandon",
  help: "leave the goal without a claim",
  run({ goals }) {
    goals.end();
    return "Left the goal. Its changes stay; /undo takes them back.";
  },
};

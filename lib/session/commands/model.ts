import { checked, oneOf } from "../../base/mod.ts";
import { EFFORTS } from "../../model/mod.ts";
import type { SlashCommand } from "./command.ts";

export const modelCommand: SlashCommand = {
  name: "model",
  argument: "[PRESET] [MODEL]",
  help: "show or switch the model",
  local: true,
  run({ choice }, { args }) {
    if (args) choice.switchTo(args.split(/\s+/));
    return `${choice.provider.model} at ${choice.endpoint}`;
  },
};

export const effortCommand: SlashCommand = {
  name: "effort",
  argument: "[LEVEL]",
  help: "show or set how hard the model thinks",
  run({ choice }, { args }) {
    const level = args ? checked(oneOf(["default", ...EFFORTS]), args, "/effort") : undefined;
    if (level) choice.setEffort(level === "default" ? undefined : level);
    return `Effort: ${choice.effort ?? "the model's default"}.${
      level ? "" : ` The levels: ${EFFORTS.join(", ")}, default.`
    }`;
  },
};

export const thinkingCommand: SlashCommand = {
  name: "thinking",
  help: "show or hide the model's reasoning",
  local: true,
  run({ choice }) {
    choice.toggleThinking();
    return choice.showsThinking
      ? "Thinking is shown, where the model gives it."
      : "Thinking is hidden.";
  },
};

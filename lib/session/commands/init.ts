import type { SlashCommand } from "./command.ts";

const DRAFT_INSTRUCTIONS =
  "Draft AGENTS.md at the top of this workspace, for a coding agent that is new to the project. " +
  "First read its README, manifests, CI settings and any other agents' instructions, such as CLAUDE.md. " +
  "Give the exact commands to build, lint and test, also one test alone; the layout; and the conventions " +
  "and traps that the code does not make plain. Write only what you found, in at most 60 lines. " +
  "If AGENTS.md exists, keep what is still true in it. Change no other file.";

export const initCommand: SlashCommand = {
  name: "init",
  argument: "[WORDS]",
  help: "draft AGENTS.md for this project",
  local: true,
  run: (_, { args, send }) => send(`${DRAFT_INSTRUCTIONS}\n\n${args}`.trim()),
};

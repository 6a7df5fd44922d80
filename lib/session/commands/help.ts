import type { SlashCommand } from "./command.ts";

const OTHER_LINES = [["!COMMAND", "run it yourself"], ["@PATH", "attach a file"], ['@search("words")', "query memory"]];

function usageOf({ name, aliases = [], argument }: SlashCommand): string {
  const names = [name, ...aliases.slice(0, 1)].map((word) => `/${word}`);
  return [...names, argument].filter(Boolean).join(" ");
}

export const helpCommand: SlashCommand = {
  name: "help",
  aliases: ["h"],
  help: "this list",
  run(_, { commands, front }) {
    const rows = commands.map((command) => [usageOf(command), command.help]);
    return { kind: "table", rows: front.local ? [...rows, ...OTHER_LINES] : rows };
  },
};

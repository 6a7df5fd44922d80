import type { SlashCommand } from "./command.ts";

const OTHER_LINES = [["!COMMAND", "run it yourself"], ["@PATH", "attach a file"], [
  '@search("words")',
  "query memory",
]];

const KEYS = [
  ["Esc", "stop, and send what you typed"],
  ["Tab", "complete; after @, find a file"],
  ["\\ Enter, Alt-Enter", "go on on a new line"],
  ["Ctrl-G", "write in $EDITOR"],
  ["Ctrl-R", "search the history"],
];

function usageOf({ name, aliases = [], argument }: SlashCommand): string {
  const names = [name, ...aliases.slice(0, 1)].map((word) => `/${word}`);
  return [...names, argument].filter(Boolean).join(" ");
}

export const helpCommand: SlashCommand = {
  name: "help",
  aliases: ["h"],
  help: "this list",
  run(_, { commands, frontend }) {
    const rows = commands.map((command) => [usageOf(command), command.help]);
    return {
      kind: "table",
      rows: [...rows, ...frontend.local ? OTHER_LINES : [], ...frontend.interactive ? KEYS : []],
    };
  },
};

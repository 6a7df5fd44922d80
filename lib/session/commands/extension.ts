import type { Extensions } from "../../plugins/terva/host/mod.ts";
import type { SlashCommand } from "./command.ts";

export const panelCommand: SlashCommand = {
  name: "panel",
  argument: "KEY|close",
  help: "press a key in an open panel",
  local: true,
  run: ({ extensions }, { args }) =>
    extensions?.screen.press(args) ? undefined : "No extension has a panel open.",
};

/** Each runs as a turn, so that undo covers what it has Terra's tools do. */
export function extensionCommands(extensions: Extensions | undefined): SlashCommand[] {
  return [...extensions?.commands() ?? []].map(([name, command]) => ({
    name,
    argument: "[WORDS]",
    help: command.help,
    async run({ turns, agent }, { args, signal, frontend, send }) {
      let response: Awaited<ReturnType<typeof command.run>> | undefined;
      const result = await turns.run(async (limited) => {
        response = await command.run(args, limited);
        return response.error ? { status: "failed", error: response.error } : { status: "done" };
      }, signal);
      await frontend.show({ kind: "result", result });
      const { action, prompt, insert = "", display } = response ?? {};
      if (action === "prompt" && prompt) return send(prompt);
      return action === "insert"
        ? { kind: "insert", text: insert }
        : agent.fitted(display ?? insert);
    },
  }));
}

import { clip } from "../../base/mod.ts";
import type { SlashCommand } from "./command.ts";

export const jobsCommand: SlashCommand = {
  name: "jobs",
  argument: "[kill N]",
  help: "list or stop background jobs",
  async run({ executor }, { args }) {
    const [stopping, number] = /^(?:kill|stop)\s*(\d*)$/.exec(args) ?? [];
    if (stopping) {
      await executor.stopJobs(
        executor.jobs.filter((_, at) => !number || at + 1 === Number(number)),
      );
    }
    const rows = executor.jobs.map((
      { command, artifact },
      at,
    ) => [String(at + 1), clip(command, 50), artifact]);
    return rows.length > 0 ? { kind: "table", rows } : "No background jobs.";
  },
};

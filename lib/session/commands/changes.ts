import { listed } from "../../base/mod.ts";
import { discardChanges, uncommitted } from "../../checkout/mod.ts";
import type { SessionLog } from "../../log/mod.ts";
import type { UndoReport } from "../../undo/mod.ts";
import { type SlashCommand, unquoted } from "./command.ts";
import { redoRewind } from "./rewind.ts";

/** Keeps the model from building on changes that are gone. */
function tellModel(log: SessionLog, verb: string, { files }: UndoReport): void {
  if (files.length > 0) {
    log.note(`The user ran ${verb}, which changed: ${listed(files.map(({ path }) => path), 20)}.`);
  }
}

const hasFlag = (args: string, flag: string) => args.split(" ").includes(`--${flag}`);
const pathsIn = (args: string) => args ? [unquoted(args)] : [];

export const diffCommand: SlashCommand = {
  name: "diff",
  argument: "[PATH]",
  help: "show this session's changes",
  run({ history }, { args }) {
    const files = history.sessionDiff(pathsIn(args));
    return files.length > 0 ? { kind: "diff", files } : "No changes.";
  },
};

export const undoCommand: SlashCommand = {
  name: "undo",
  argument: "[PATH]",
  help: "take back the last changes",
  async run({ history, log }, { args }) {
    const [preview, force, unattributed] = ["preview", "force", "unattributed"].map((flag) =>
      hasFlag(args, flag)
    );
    const paths = pathsIn(args.replace(/(^| )--(preview|force|unattributed)\b/g, "").trim());
    const report = await history.undo({
      paths,
      preview,
      force,
      unattributed,
      lastTurn: log.state.changingTurns.at(-1),
    });
    if (!preview) tellModel(log, "undo", report);
    const { changed, usage } = log.state.lastReceipt ?? {};
    const lastTurnIdle = changed?.length === 0 && Boolean(usage?.input);
    return { kind: "reversal", verb: "undo", report, preview, lastTurnIdle };
  },
};

export const redoCommand: SlashCommand = {
  name: "redo",
  argument: "[--force]",
  help: "reverse an undo, a rewind or a discard",
  async run(parts, { args }) {
    const { history, log } = parts;
    const [preview, force] = ["preview", "force"].map((flag) => hasFlag(args, flag));
    const rewound = await redoRewind(parts, { preview, force });
    if (rewound) return rewound;
    const report = await history.redo({ preview, force });
    if (!preview) tellModel(log, "redo", report);
    return { kind: "reversal", verb: "redo", report, preview };
  },
};

export const discardCommand: SlashCommand = {
  name: "discard",
  help: "revert all uncommitted changes",
  local: true,
  async run({ checkout, history, log }, { frontend, confirm }) {
    const paths = uncommitted(checkout);
    if (paths.length === 0) return "There are no uncommitted changes.";
    await frontend.show({
      kind: "text",
      text: `This reverts all uncommitted changes, yours too: ${listed(paths, 200)}`,
    });
    if (!await confirm("Discard?")) return "Nothing was discarded.";
    const report = await discardChanges(checkout.git, history, paths);
    tellModel(log, "discard", report);
    await frontend.show({ kind: "reversal", verb: "discard", report });
    return "/redo brings the files back, unstaged.";
  },
};

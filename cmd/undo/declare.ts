import { type Cli, subcommand } from "../cli/cli.ts";

export function declareUndo({ terra, flags, exitWith }: Cli): void {
  const history = () => import("./undo.ts");
  subcommand(
    terra,
    "undo [paths...]",
    "take back the last turn that changed files",
    "undo --preview",
  )
    .option("--preview", "show what would change")
    .option("--force", "also if the change was committed, or made on another branch")
    .option("--unattributed", "take back the changes that may be yours or a background job's")
    .action(async (paths, own) => exitWith(await (await history()).undo(paths, flags(own))));
  subcommand(terra, "redo", "reverse the last undo", "redo")
    .option("--preview", "show what would change")
    .option("--force", "also if the files were committed since, or on another branch")
    .action(async (own) => exitWith(await (await history()).redo(flags(own))));
  subcommand(terra, "diff [paths...]", "show what the last turn changed", "diff src/")
    .action(async (paths) => (await history()).diff(paths, flags()));
}

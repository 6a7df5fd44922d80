import { type Cli, subcommand } from "../cli/cli.ts";

export function declareExt({ terra, flags }: Cli): void {
  const extensions = () => import("./ext.ts");
  const ext = subcommand(terra, "ext", "manage extensions and chat connectors", "ext list");
  subcommand(ext, "list", "name the extensions and connectors", "ext list").action(async () =>
    (await extensions()).list(flags())
  );
  subcommand(ext, "add <dir>", "install a copy of this folder", "ext add ./notes")
    .option("--tunnel", "of a folder that holds both, install the extension and not the connector")
    .action(async (dir, own) => (await extensions()).add(dir, flags(own)));
  subcommand(ext, "remove <name>", "uninstall, and keep its data", "ext remove notes")
    .action(async (name) => (await extensions()).remove(name, flags()));
  subcommand(ext, "new <dir>", "start an extension from a template", "ext new notes")
    .option("--connector", "a chat connector instead")
    .action(async (dir, own) => (await import("./new.ts")).create(dir, flags(own)));
}

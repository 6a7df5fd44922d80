import { type Cli, subcommand } from "../cli/cli.ts";

export function declareAudit({ terra, flags, exitWith }: Cli): void {
  const audits = () => import("./audit.ts");
  const audit = subcommand(terra, "audit", "read and verify the signed trail", "audit verify");
  subcommand(audit, "show", "list the latest entries", "audit show --last 20")
    .option("--last <n>", "how many", "50")
    .action(async (own) => (await audits()).show(flags(own)));
  subcommand(
    audit,
    "verify [export]",
    "check the chain, or an exported file",
    "audit verify trail.json",
  )
    .option("--key <file>", "the key that must have signed it: an earlier export's public_key")
    .action(async (file, own) => exitWith(await (await audits()).verify(file, flags(own))));
  subcommand(audit, "export", "print the chain with its public key", "audit export > trail.json")
    .action(async () => (await audits()).exportChain(flags()));
}

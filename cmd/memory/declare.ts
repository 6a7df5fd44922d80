import { type Cli, subcommand } from "../cli/cli.ts";

export function declareMemory({ terra, flags }: Cli): void {
  const memories = () => import("./memory.ts");
  const memory = subcommand(
    terra,
    "memory",
    "read and change what Terra remembers",
    "memory query auth bug",
  );
  subcommand(
    memory,
    "add <content...>",
    "remember something, at L1 by default",
    'memory add "Deploys go through CI" --key deploys',
  )
    .option("--key <key>", "replaces the entry of that key")
    .option("--level <level>", "L1 to L6")
    .option("--scope <scope>", "global, project, session or task")
    .option("--if-version <n>", "write only over this version")
    .action(async (words, own) => (await memories()).add(words, flags(own)));
  subcommand(memory, "get <key>", "print one entry", "memory get deploys").action(async (key) =>
    (await memories()).get(key, flags())
  );
  subcommand(
    memory,
    "query <query...>",
    "search in words or the DSL; - reads one query a line",
    "memory query '@search(\"auth\", 5)'",
  )
    .option("--explain", "show each signal of the salience")
    .action(async (words, own) => (await memories()).query(words, flags(own)));
  subcommand(
    memory,
    "import <file>",
    "read JSON Lines, all or nothing; - is stdin",
    "memory import notes.jsonl",
  )
    .action(async (file) => (await memories()).importEntries(file, flags()));
  subcommand(memory, "export", "print every entry as JSON Lines", "memory export > notes.jsonl")
    .action(async () => (await memories()).exportEntries(flags()));
  subcommand(memory, "review", "accept, edit or reject L6 candidates", "memory review --accept KEY")
    .option("--accept <key>", "make it L1")
    .option("--edit <text>", "with --accept: in these words")
    .option("--reject <key>", "remove it")
    .option("--rule <key>", "block the command that it forbids, in the constitution")
    .action(async (own) => (await memories()).review(flags(own)));
  subcommand(memory, "forget <key>", "remove an entry", "memory forget deploys").action(async (
    key,
  ) => (await memories()).forget(key, flags()));
  subcommand(memory, "gc", "collect old and unused entries of L2 to L6", "memory gc --keep 500")
    .option("--keep <n>", "how many may stay", "10000")
    .action(async (own) => (await memories()).gc(flags(own)));
  subcommand(
    subcommand(terra, "model", "manage the embedding model", "model pull"),
    "pull",
    "install the embedding model",
    "model pull --from ./potion",
  )
    .option("--from <dir>", "take it from a folder instead of the hub")
    .action(async (own) => (await import("./model.ts")).pull(flags(own)));
}

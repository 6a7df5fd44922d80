import { add, type Cli } from "./cli.ts";

/** What Terra keeps: changes, memory, sessions and the audit trail. */
export function addRecordCommands({ terra, flags, exitWith }: Cli): void {
  const history = () => import("../history.ts");
  add(terra, "undo [paths...]", "take back the last turn that changed files", "undo --preview")
    .option("--preview", "show what would change")
    .option("--force", "also if the change was committed, or made on another branch")
    .option("--unattributed", "take back the changes that may be yours or a background job's")
    .action(async (paths, own) => exitWith(await (await history()).undo(paths, flags(own))));
  add(terra, "redo", "reverse the last undo", "redo")
    .option("--preview", "show what would change")
    .option("--force", "also if the files were committed since, or on another branch")
    .action(async (own) => exitWith(await (await history()).redo(flags(own))));
  add(terra, "diff [paths...]", "show what the last turn changed", "diff src/")
    .action(async (paths) => (await history()).diff(paths, flags()));

  const memories = () => import("../memory.ts");
  const memory = add(
    terra,
    "memory",
    "read and change what Terra remembers",
    "memory query auth bug",
  );
  add(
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
  add(memory, "get <key>", "print one entry", "memory get deploys").action(async (key) =>
    (await memories()).get(key, flags())
  );
  add(
    memory,
    "query <query...>",
    "search in words or the DSL; - reads one query a line",
    "memory query '@search(\"auth\", 5)'",
  )
    .option("--explain", "show each signal of the salience")
    .action(async (words, own) => (await memories()).query(words, flags(own)));
  add(
    memory,
    "import <file>",
    "read JSON Lines, all or nothing; - is stdin",
    "memory import notes.jsonl",
  )
    .action(async (file) => (await memories()).importEntries(file, flags()));
  add(memory, "export", "print every entry as JSON Lines", "memory export > notes.jsonl")
    .action(async () => (await memories()).exportEntries(flags()));
  add(memory, "review", "accept, edit or reject L6 candidates", "memory review --accept KEY")
    .option("--accept <key>", "make it L1")
    .option("--edit <text>", "with --accept: in these words")
    .option("--reject <key>", "remove it")
    .option("--rule <key>", "block the command that it forbids, in the constitution")
    .action(async (own) => (await memories()).review(flags(own)));
  add(memory, "forget <key>", "remove an entry", "memory forget deploys").action(async (key) =>
    (await memories()).forget(key, flags())
  );
  add(memory, "gc", "collect old and unused entries of L2 to L6", "memory gc --keep 500")
    .option("--keep <n>", "how many may stay", "10000")
    .action(async (own) => (await memories()).gc(flags(own)));
  add(
    add(terra, "model", "manage the embedding model", "model pull"),
    "pull",
    "install the embedding model",
    "model pull --from ./potion",
  )
    .option("--from <dir>", "take it from a folder instead of the hub")
    .action(async (own) => (await import("../model.ts")).pull(flags(own)));

  const sessions = add(terra, "sessions", "list this workspace's sessions", "sessions")
    .action(async () => (await import("../sessions.ts")).list(flags()));
  add(sessions, "list", "the same as with no subcommand", "sessions list")
    .action(async () => (await import("../sessions.ts")).list(flags()));
  add(sessions, "show <id>", "print a session", "sessions show 3fa8 --markdown")
    .option("--markdown", "as Markdown")
    .action(async (id, own) => (await import("../sessions.ts")).show(id, flags(own)));
  add(
    sessions,
    "script <id>",
    "print a session as a DryRun script",
    "sessions script 3fa8 > replay.jsonl",
  )
    .action(async (id) => (await import("../sessions.ts")).script(id));

  add(
    terra,
    "insights",
    "show what keeps failing, being refused or asked about, and how models do",
    "insights",
  )
    .action(async () => (await import("../insights.ts")).insights(flags()));

  const cages = () => import("../cage.ts");
  const cage = add(terra, "cage", "inspect the cages", "cage list");
  add(cage, "list", "name the cages, in order", "cage list").action(async () =>
    (await cages()).list(flags())
  );
  add(
    cage,
    "check [command...]",
    "explain a command's verdict, and run nothing",
    "cage check -- git reset --hard",
  )
    .option("--batch", 'judge lines of {"tool","arguments"} from stdin')
    .action(async (words, own) => (await cages()).check(words, flags(own)));
  add(cage, "bench [file]", "measure each cage's latency", "cage bench calls.jsonl")
    .action(async (file) => (await import("../cage_bench.ts")).bench(file, flags()));

  const audits = () => import("../audit.ts");
  const audit = add(terra, "audit", "read and verify the signed trail", "audit verify");
  add(audit, "show", "list the latest entries", "audit show --last 20")
    .option("--last <n>", "how many", "50")
    .action(async (own) => (await audits()).show(flags(own)));
  add(audit, "verify [export]", "check the chain, or an exported file", "audit verify trail.json")
    .option("--key <file>", "the key that must have signed it: an earlier export's public_key")
    .action(async (file, own) => exitWith(await (await audits()).verify(file, flags(own))));
  add(audit, "export", "print the chain with its public key", "audit export > trail.json")
    .action(async () => (await audits()).exportChain(flags()));
}

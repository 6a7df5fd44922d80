import { Command, CommanderError } from "@commander-js/extra-typings";
import { statSync } from "node:fs";
import { invalid } from "../lib/base/mod.ts";
import type { CommonFlags } from "./flags.ts";
import { write } from "./io.ts";

export const isUsageError = (error: unknown): error is CommanderError => error instanceof CommanderError;

const collect = (value: string, earlier: string[] = []) => [...earlier, value];

const withProofFlags = <Args extends unknown[]>(command: Command<Args>) =>
  command
    .option("--check <command>", "the command that proves the change")
    .option("--no-baseline", "do not run the check on the old files")
    .option("--allow-test-changes <glob>", "accept changes to these tests (repeatable)", collect)
    .option("--known-failures", "tests that failed at the start may stay, if another is fixed")
    .option("--require-proof", "a test must go from red to green")
    .option("--repeat <n>", "the check must pass this many times")
    .option("--review", "have a fresh monitor try to find the change wrong");

/** The whole command line. Each subcommand's code loads only when it runs. */
export function program(version: string, exitWith: (code: number | void) => void): Command {
  const terra = new Command("terra")
    .description("The coding agent that you can leave alone with your backlog.")
    .version(`terra ${version}`)
    .exitOverride()
    .configureOutput({ writeOut: (text) => write(process.stdout, text), outputError() {} })
    .configureHelp({ showGlobalOptions: true })
    .option("-C <dir>", "act as if started in this folder")
    .option("--provider <name>", "a preset such as openai or ollama, or dry-run")
    .option("--model <name>", "the model to call")
    .option("--effort <level>", "none, minimal, low, medium, high, xhigh or max")
    .option("--show-thinking", "show the model's reasoning")
    .option("--fallback <model>", "takes over when retries are spent; may be PRESET/MODEL")
    .option("--escalate <model>", "takes over a goal whose check has failed twice")
    .option("--script <file>", "play model replies from JSON Lines")
    .option("--approval <mode>", "auto, ask or read-only")
    .option("--propose", "study the task read-only, and offer a plan")
    .option("-y, --yes", "answer yes to approvals")
    .option("--allow <command>", "run commands that start so unasked (repeatable)", collect)
    .option("--allow-domain <host>", "let commands reach this host, or *.example.com (repeatable)", collect)
    .option("--publish <port>", "let your browser reach a background job (repeatable)", collect)
    .option("--ext <dir>", "also run this extension (repeatable)", collect)
    .option("--sandbox <on|off>", "off is for containers")
    .option("--max-steps <n>", "hard limit on steps in a turn")
    .option("--max-tokens <n>", "limit on tokens")
    .option("--max-seconds <n>", "limit on a turn's time")
    .option("--max-cost <n>", "limit on cost, from the prices in the settings")
    .option("-c, --continue", "continue the latest session")
    .option("--resume <id>", "continue this session")
    .option("--as-json", "print JSON")
    .addHelpText(
      "after",
      '\nExamples:\n  terra demo\n  terra "explain this project"\n  terra run "fix the failing test"',
    );
  terra.hook("preAction", () => {
    const { C: folder } = terra.opts();
    if (folder === undefined) return;
    if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
      throw invalid(`${folder} is not a folder. Give -C a folder that exists.`);
    }
    process.chdir(folder);
  });
  const flags = <Own>(own?: Own) => ({ ...terra.opts(), ...own }) as CommonFlags & Own;
  const add = <Usage extends string>(
    parent: Pick<Command, "command">,
    usage: Usage,
    description: string,
    example: string,
  ) => parent.command(usage).description(description).addHelpText("after", `\nExample:\n  terra ${example}`);

  add(terra, "chat [message]", "talk with the agent (the default)", "chat --continue")
    .action(async (message) => exitWith(await (await import("./repl/chat.ts")).chat(message, flags())));
  withProofFlags(
    add(terra, "run [task]", "do one task, with no questions asked", 'run "fix the failing test" --as-json'),
  )
    .option("--task <text>", "the same as TASK")
    .option("--goal", "Goal Mode: done means that Terra ran the check (--check implies it)")
    .option("--isolate", "work in a checkout of its own, and end as a branch")
    .option("--attempts <n>", "isolated: try side by side, and keep the best")
    .option("--base <ref>", "isolated: start from this commit")
    .option("--image <file>", "show the model this image (repeatable)", collect)
    .option("--schema <file>", "a JSON Schema that the answer must satisfy")
    .option("--events", "print one JSON event a line")
    .option("--no-stdin", "do not read standard input")
    .action(async (task, own) => exitWith(await (await import("./run.ts")).run(task, flags(own))));
  withProofFlags(
    add(terra, "verify", "judge anyone's change by running its tests, with no model", "verify --base main"),
  )
    .option("--base <ref>", "the old tree (where the branch left the default branch)")
    .option("--markdown", "print a report for a pull request")
    .action(async (own) => exitWith(await (await import("./verify.ts")).verify(flags(own))));
  const backlog = () => import("./tasks/tasks.ts");
  const tasks = add(terra, "tasks", "queue tasks, and merge their proved branches", "tasks list");
  withProofFlags(add(tasks, "add [task...]", "queue a task", 'tasks add "fix the parser" --check "npm test"'))
    .option("--goal", "done means that Terra ran the check (--check implies it)")
    .option("--attempts <n>", "try side by side, and keep the best")
    .option("--after <id>", "wait for that task, and build on it")
    .option("--base <ref>", "start from this commit (HEAD)")
    .option("--from <file>", "take tasks from a Markdown list or JSON Lines; - is stdin")
    .action(async (words, own) => (await backlog()).add(words, flags(own)));
  add(tasks, "list", "show how each task stands", "tasks list --as-json").action(async () =>
    (await backlog()).list(flags())
  );
  add(tasks, "show <id>", "show one task's result", "tasks show 3fa8 --markdown")
    .option("--markdown", "print a report for a pull request")
    .action(async (id, own) => (await backlog()).show(id, flags(own)));
  add(tasks, "diff <id>", "show a task's change", "tasks diff 3fa8").action(async (id) =>
    (await backlog()).diff(id, flags())
  );
  add(tasks, "merge <ids...>", "prove each again on this branch, and advance it on a pass", "tasks merge 3fa8 91bc")
    .option("--force", "also if it failed, needs review, or its base has moved")
    .action(async (ids, own) => exitWith(await (await backlog()).merge(ids, flags(own))));
  add(tasks, "retry <id> [words...]", "go on with a task's session", 'tasks retry 3fa8 "use euros"')
    .action(async (id, words) => (await backlog()).retry(id, words, flags()));
  add(tasks, "cancel <id>", "stop a task", "tasks cancel 3fa8").action(async (id) =>
    (await backlog()).cancel(id, flags())
  );
  add(tasks, "drop <id>", "remove a task, with its branch", "tasks drop 3fa8").action(async (id) =>
    (await backlog()).drop(id, flags())
  );
  add(terra, "work", "run queued tasks, each in a checkout of its own", "work -j 4 --until-empty")
    .option("-j, --jobs <n>", "how many at a time", "1")
    .option("--until-empty", "end when no task can be taken")
    .action(async (own) => exitWith(await (await import("./tasks/work.ts")).work(flags(own))));

  const demo = add(terra, "demo", "watch a scripted model fix a bug, offline", "demo")
    .action(async () => exitWith(await (await import("./demo.ts")).demo(flags())));
  add(demo, "backlog", "watch it work through a queue, and merge what is proved", "demo backlog")
    .action(async () => exitWith(await (await import("./tasks/demo.ts")).demoBacklog(flags())));
  add(terra, "init", "write .terra/ with a commented constitution", "init")
    .action(async () => (await import("./init.ts")).init(flags()));
  add(terra, "doctor", "check the provider, sandbox, git and stores", "doctor --online")
    .option("--online", "also call the provider")
    .action(async (own) => exitWith(await (await import("./doctor.ts")).doctor(flags(own))));

  const history = () => import("./history.ts");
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

  const memories = () => import("./memory.ts");
  const memory = add(terra, "memory", "read and change what Terra remembers", "memory query auth bug");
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
  add(memory, "import <file>", "read JSON Lines, all or nothing; - is stdin", "memory import notes.jsonl")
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
    .action(async (own) => (await import("./model.ts")).pull(flags(own)));

  const sessions = add(terra, "sessions", "list this workspace's sessions", "sessions")
    .action(async () => (await import("./sessions.ts")).list(flags()));
  add(sessions, "show <id>", "print a session", "sessions show 3fa8 --markdown")
    .option("--markdown", "as Markdown")
    .action(async (id, own) => (await import("./sessions.ts")).show(id, flags(own)));
  add(sessions, "script <id>", "print a session as a DryRun script", "sessions script 3fa8 > replay.jsonl")
    .action(async (id) => (await import("./sessions.ts")).script(id));

  add(terra, "insights", "show what keeps failing, being refused or asked about, and how models do", "insights")
    .action(async () => (await import("./insights.ts")).insights(flags()));

  const cages = () => import("./cage.ts");
  const cage = add(terra, "cage", "inspect the cages", "cage list");
  add(cage, "list", "name the cages, in order", "cage list").action(async () => (await cages()).list(flags()));
  add(cage, "check [command...]", "explain a command's verdict, and run nothing", "cage check -- git reset --hard")
    .option("--batch", 'judge lines of {"tool","arguments"} from stdin')
    .action(async (words, own) => (await cages()).check(words, flags(own)));
  add(cage, "bench [file]", "measure each cage's latency", "cage bench calls.jsonl")
    .action(async (file) => (await import("./cage_bench.ts")).bench(file, flags()));

  const audits = () => import("./audit.ts");
  const audit = add(terra, "audit", "read and verify the signed trail", "audit verify");
  add(audit, "show", "list the latest entries", "audit show --last 20")
    .option("--last <n>", "how many", "50")
    .action(async (own) => (await audits()).show(flags(own)));
  add(audit, "verify [export]", "check the chain, or an exported file", "audit verify trail.json")
    .option("--key <file>", "the key that must have signed it: an earlier export's public_key")
    .action(async (file, own) => exitWith(await (await audits()).verify(file, flags(own))));
  add(audit, "export", "print the chain with its public key", "audit export > trail.json")
    .action(async () => (await audits()).exportChain(flags()));

  add(terra, "serve", "take tasks over HTTP, on loopback", "serve --port 0")
    .option("--port <n>", "0 picks a free one", "7317")
    .option("-j, --jobs <n>", "how many tasks may run at a time", "1")
    .option("--max-queue <n>", "how many tasks may wait", "256")
    .action(async (own) => (await import("./serve/serve.ts")).serve(flags(own)));

  add(terra, "acp", "serve an editor, by the Agent Client Protocol on stdio", "acp --approval ask")
    .action(async () => (await import("./acp/acp.ts")).acp(version, flags()));

  const servers = () => import("./mcp.ts");
  const mcp = add(terra, "mcp", "look after MCP servers", "mcp list");
  add(mcp, "list", "try each server, and show its state and last error", "mcp list")
    .action(async () => (await servers()).list(flags()));
  add(mcp, "login <name>", "sign in with OAuth, in your browser", "mcp login tracker")
    .action(async (name) => (await servers()).login(name, flags()));
  add(mcp, "logout <name>", "forget its tokens", "mcp logout tracker")
    .action(async (name) => (await servers()).logout(name, flags()));

  const extensions = () => import("./ext.ts");
  const ext = add(terra, "ext", "manage extensions and chat connectors", "ext list");
  add(ext, "list", "name the extensions and connectors", "ext list").action(async () =>
    (await extensions()).list(flags())
  );
  add(ext, "add <dir>", "install a copy of this folder", "ext add ./notes")
    .option("--tunnel", "of a folder that holds both, install the extension and not the connector")
    .action(async (dir, own) => (await extensions()).add(dir, flags(own)));
  add(ext, "remove <name>", "uninstall, and keep its data", "ext remove notes")
    .action(async (name) => (await extensions()).remove(name, flags()));
  add(ext, "new <dir>", "start an extension from a template", "ext new notes")
    .option("--connector", "a chat connector instead")
    .action(async (dir, own) => (await import("./ext_new.ts")).create(dir, flags(own)));
  add(
    terra,
    "connect [name] [verb]",
    "take tasks from a chat; the verbs are setup, status, reset and unpair",
    "connect webchat",
  )
    .option("--connector-manifest <file>", "run this connector without installing it")
    .action(async (name, verb, own) =>
      exitWith(await (await import("./connect/connect.ts")).connect(name, verb, flags(own)))
    );

  const evals = () => import("./eval/eval.ts");
  const evaluate = add(terra, "eval", "measure the agent on a folder of tasks", "eval run evals");
  const models: string[] = [];
  terra.on("option:model", (name) => void models.push(String(name)));
  const batch = <Usage extends string>(usage: Usage, description: string, example: string) =>
    add(evaluate, usage, description, example).option("-j, --jobs <n>", "how many at a time", "1");
  batch("mine <dir>", "make tasks from this repository's commits", 'eval mine evals --check "npm test"')
    .requiredOption("--check <command>", "the command that runs the tests")
    .option("--last <n>", "how many commits to look at", "50")
    .action(async (dir, own) => exitWith(await (await evals()).mine(dir, flags(own))));
  batch("check <dir>", "prove each baseline and gold solution", "eval check evals")
    .action(async (dir, own) => exitWith(await (await evals()).check(dir, flags(own))));
  batch("smoke <dir>", "play each gold solution through DryRun", "eval smoke evals")
    .action(async (dir, own) => exitWith(await (await evals()).smoke(dir, flags(own))));
  batch("run <dir>", "give each task to each --model", "eval run evals --model qwen-max --model qwen-plus -j 4")
    .option("--repeats <n>", "how many times each task is tried", "1")
    .option("--results <file>", "where to record the run (DIR/results.json)")
    .action(async (dir, own) => exitWith(await (await evals()).run(dir, models, flags(own))));
  add(evaluate, "report <dir>", "show the recorded run", "eval report evals --as-json")
    .option("--results <file>", "the record to read (DIR/results.json)")
    .action(async (dir, own) => (await evals()).showReport(dir, flags(own)));

  const configs = () => import("./config.ts");
  const config = add(terra, "config", "show or change settings", "config show");
  add(config, "show", "list each setting and its source", "config show").action(async () =>
    (await configs()).show(flags())
  );
  add(config, "set <key> <value>", "change a setting", "config set provider.model qwen-max")
    .option("--project", "write .terra/config.toml instead of your own settings")
    .action(async (key, value, own) => (await configs()).set(key, value, flags(own)));
  add(config, "unset <key>", "remove a setting from the file", "config unset limits.daily_requests")
    .option("--project", "from .terra/config.toml instead of your own settings")
    .action(async (key, own) => (await configs()).unset(key, flags(own)));
  add(terra, "trust", "vouch for this workspace's .terra/ and .mcp.json as they are now", "trust")
    .option("--revoke", "withdraw the trust")
    .action(async (own) => (await import("./trust.ts")).trust(flags(own)));
  add(terra, "completions <shell>", "print completions for bash, zsh or fish", "completions bash >> ~/.bashrc")
    .action(async (shell) => (await import("./completions.ts")).completions(shell, terra as unknown as Command));
  return terra as unknown as Command;
}

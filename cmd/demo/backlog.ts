import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { invalid, nullBus } from "../../lib/base/mod.ts";
import { Git } from "../../lib/git/mod.ts";
import { Terra } from "../../lib/session/mod.ts";
import { Backlog, mergeTask, overviewOf, TaskWorker } from "../../lib/tasks/mod.ts";
import type { CommonFlags } from "../cli/flags.ts";
import { print, printError, printJson } from "../cli/io.ts";
import { interruption } from "../cli/signals.ts";
import { jsonOf, tableOf } from "../tasks/list.ts";
import { progressLines } from "../tasks/work.ts";
import { demoProject } from "./demo.ts";

const test = (name: string, call: string, expected: string) =>
  `. ./${name}.sh\necho 1..1\n[ "$(${call})" = "${expected}" ] && echo "ok - ${name}" || { echo "not ok - ${name}"; exit 1; }\n`;
const FILES = {
  "CHANGES": "Opened the shop.\n",
  "total.sh": "total() { echo $(($1 + $2)); }\n",
  "greet.sh": 'greet() { echo "Helo, $1"; }\n',
  "tax.sh": "tax() { echo $(($1 / 10)); }\n",
  "tests/total.sh": test("total", "total 5 3", "15"),
  "tests/greet.sh": test("greet", "greet Ada", "Hello, Ada"),
  "tests/tax.sh": test("tax", "tax 200", "40"),
};
const edit = (path: string, old_text: string, new_text: string) => ({
  tool_calls: [{ name: "edit_file", arguments: { path, old_text, new_text } }],
});
const DONE = Array(3).fill({ text: "Done." });
const noted = (line: string) => edit("CHANGES", "shop.\n", `shop.\n${line}\n`);
/** What the second task's model does when its line meets the first one's. */
const RESOLUTION = [
  {
    tool_calls: [{
      name: "bash",
      arguments: { command: "grep -v '^[<=>]' CHANGES > both; mv both CHANGES" },
    }],
  },
  { text: "Kept both lines." },
];
const TASKS = [
  {
    task: "Fix the total",
    name: "total",
    script: [edit("total.sh", "+", "*"), noted("Totals multiply."), ...DONE],
  },
  {
    task: "Fix the greeting",
    name: "greet",
    script: [edit("greet.sh", "Helo", "Hello"), noted("Hello has two Ls."), ...DONE],
  },
  { task: "Fix the tax", name: "tax", script: [edit("tax.sh", "10", "4"), ...DONE] },
  {
    task: "Show prices in a currency",
    name: "",
    script: [{ tool_calls: [{ name: "ask_user", arguments: { question: "Which currency?" } }] }],
  },
];

export async function demoBacklog(flags: CommonFlags): Promise<number> {
  const { base, folder } = demoProject(FILES);
  const git = new Git(folder);
  if (!git.program) throw invalid("The backlog needs git. Install it.");
  const identity = ["-c", "user.name=Demo", "-c", "user.email=demo@localhost"];
  await git.call(["init", "-b", "main"]);
  await git.call(["config", "commit.gpgsign", "false"]);
  await git.call(["add", "."]);
  await git.call([...identity, "commit", "-m", "Open the shop"]);
  const say = (line: string) => flags.asJson || print(line);
  say("The model here is scripted. The queue, checkouts, sandbox, proofs and merges are real.\n");

  const scripted = (at: number, replies: object[]) => {
    const file = join(base, `script-${at}.jsonl`);
    writeFileSync(file, replies.map((line) => JSON.stringify(line)).join("\n"));
    return file;
  };
  const signal = interruption();
  const terra = new Terra({ folder, sandbox: flags.sandbox, provider: "dry-run" });
  await using backlog = await Backlog.open(terra.repository);
  for (const [at, { task, name, script }] of TASKS.entries()) {
    const file = scripted(at, script);
    const check = name ? `bash tests/${name}.sh` : undefined;
    await backlog.add([{ task, check, local: { script: file } }]);
    say(`$ terra tasks add "${task}"${check ? ` --check "${check}"` : ""}`);
  }
  say("$ terra work -j 4 --until-empty");
  const { onEnd } = progressLines(say);
  await new TaskWorker({
    backlog,
    jobs: 4,
    terra,
    limits: {},
    onEnd,
    onTrouble: printError,
  }).run(
    signal,
    true,
  );

  const tasks = await backlog.list();
  scripted(1, RESOLUTION);
  say("$ terra tasks merge --all --resolve");
  for (const task of tasks.filter(({ status }) => status === "done")) {
    const { id, summary } = await mergeTask(task, {
      terra,
      backlog,
      resolves: true,
      bus: nullBus,
      signal,
    });
    say(`${id}  ${summary}`);
  }
  const overviews = await overviewOf(backlog, await backlog.list());
  say(`$ terra tasks list\n${tableOf(overviews)}`);
  if (flags.asJson) printJson(overviews.map(jsonOf));
  if (overviews.filter(({ merged }) => merged).length === 2) return 0;
  printError("The demo failed. Run: terra doctor");
  return 1;
}

// How long the morning's commands take after a large night.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { asLines, linesOf, median, printRow, scratch, TERRA } from "./support.ts";
import { NEW_REPOSITORY, taskList, taskModel } from "./task_model.ts";

const COMMIT = "git add -A && git -c user.name=B -c user.email=b@localhost commit -qm more";

async function medianMs(place: ReturnType<typeof scratch>, argv: string[]): Promise<number> {
  const times: number[] = [];
  for (let round = 0; round < 5; round++) times.push((await place.run(argv)).ms);
  return median(times);
}

/** The branch then moves, and takes the file of every tenth task. */
async function listing(): Promise<void> {
  using place = scratch();
  using model = taskModel(0);
  place.env.TERRA_PROVIDER_BASE_URL = model.url;
  await place.run(["sh", "-c", `seq 20 | xargs touch; ${NEW_REPOSITORY}`]);
  await place.run([TERRA, "tasks", "add", "--from", "-"], taskList(200));
  await place.run([TERRA, "work", "-j", "4", "--until-empty"]);
  await place.run(["sh", "-c", `for n in $(seq 0 10 199); do echo x > file-$n; done; ${COMMIT}`]);
  const list = [TERRA, "tasks", "list", "--as-json"];
  const first = await place.run(list);
  const [tasks = []] = linesOf<{ conflicts: string[] }[]>(first.stdout);
  const conflicting = tasks.filter(({ conflicts }) => conflicts.length > 0).length;
  if (conflicting !== 20) throw new Error(`${conflicting} tasks conflict, and 20 should`);
  const detail = `the first took ${first.ms.toFixed(0)} ms, and 20 tasks conflict`;
  printRow("tasks list of 200, in seconds", await medianMs(place, list) / 1000, 1, detail);
}

async function largeDiff(): Promise<void> {
  using place = scratch();
  const fill = "for n in $(seq 5000); do seq $n $((n + 30)) > f$n; done";
  await place.run(["sh", "-c", `${fill}; ${NEW_REPOSITORY}`]);
  const script = join(place.base, "script.jsonl");
  const command = "sed -i '5s/$/ changed/' f*";
  const steps = [{ tool_calls: [{ name: "bash", arguments: { command } }] }, { text: "Done." }];
  writeFileSync(script, asLines(steps));
  const run = await place.run([TERRA, "run", "go", "--isolate", "--script", script, "--as-json"]);
  const [{ id = "", changed = [] } = {}] = linesOf<{ id: string; changed: string[] }>(run.stdout);
  if (changed.length !== 5000) throw new Error(`${changed.length} files changed`);
  const own = await medianMs(place, [TERRA, "tasks", "diff", id]);
  const gits = await medianMs(place, ["git", "diff", "main", `terra/${id}`]);
  const detail = `${own.toFixed(0)} ms against ${gits.toFixed(0)} ms`;
  printRow("tasks diff of 5,000 files, against git diff", own / gits, 3, detail);
}

await listing();
await largeDiff();

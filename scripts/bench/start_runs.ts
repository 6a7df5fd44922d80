// How often the gate is run on the commit that ten tasks start from.
import { printRow, scratch, TERRA } from "./support.ts";
import { NEW_REPOSITORY, taskList, taskModel } from "./task_model.ts";

const TASKS = 10;

let startRuns = 0;
using counter = Bun.serve({
  hostname: "127.0.0.1",
  port: 0,
  fetch: () => new Response(`${++startRuns}`),
});
using place = scratch();
using model = taskModel(0);
place.env.TERRA_PROVIDER_BASE_URL = model.url;
const rules =
  `mkdir .terra; printf '[sandbox]\\nports = [${counter.port}]\\n' > .terra/constitution.toml`;
await place.run(["sh", "-c", `seq 20 | xargs touch; ${rules}; ${NEW_REPOSITORY}`]);
await place.run([TERRA, "trust"]);
// Each task writes a file, so only the start has none.
const check = `ls file-* || { curl -s ${counter.url}; false; }`;
await place.run([TERRA, "tasks", "add", "--from", "-", "--check", check], taskList(TASKS));
const { stdout } = await place.run([TERRA, "work", "-j", "4", "--until-empty"]);
if (!stdout.includes(`${TASKS} done`) || startRuns === 0) throw new Error(`Not counted: ${stdout}`);
printRow("Start runs, for ten tasks on one commit with one gate", startRuns, 1, "four at a time");

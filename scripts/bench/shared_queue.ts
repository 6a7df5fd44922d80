// Three workers with their own clones and homes, which are killed at random while the database
// restarts. Usage: bash scripts/with_postgres.sh bun scripts/bench/shared_queue.ts
import { scratch, TERRA } from "./support.ts";
import { NEW_REPOSITORY, taskList, taskModel } from "./task_model.ts";

const TASKS = 200;
const { TERRA_TEST_POSTGRES: server, TERRA_TEST_POSTGRES_RESTART: restart } = process.env;
if (!server || !restart) throw new Error("Run it through scripts/with_postgres.sh.");

using model = taskModel(200);
using places = new DisposableStack();
const adder = places.use(scratch());
const machines = [1, 2, 3].map(() => places.use(scratch()));
await adder.run(["sh", "-c", NEW_REPOSITORY]);
for (const machine of machines) await machine.run(["git", "clone", "-q", adder.dir, "."]);
for (const { env } of [adder, ...machines]) {
  Object.assign(env, { TERRA_PROVIDER_BASE_URL: model.url, TERRA_QUEUE_URL: `${server}/postgres` });
}
await adder.run([TERRA, "tasks", "add", "--from", "-"], taskList(TASKS));

/** Each worker's own word that it has delivered a task as done. */
const deliveries: string[] = [];
function startWorker({ dir, env }: typeof adder) {
  const worker = Bun.spawn([TERRA, "work", "-j", "2"], {
    cwd: dir,
    env,
    stdout: "ignore",
    stderr: "pipe",
  });
  const heard = worker.stderr.text().then((said) =>
    deliveries.push(...said.match(/^\w+(?= {2}done)/gm) ?? [])
  );
  return { worker, heard };
}

const running = machines.map(startWorker);
let [kills, restarts, retries] = [0, 0, 0];
let tasks: { id: string; status: string; task: string; branch: string }[] = [];
for (let round = 1; tasks.filter(({ status }) => status === "done").length < TASKS; round++) {
  if (round > 300 || tasks.some(({ status }) => status === "failed")) {
    throw new Error(
      `It never finished: ${JSON.stringify(tasks.filter(({ status }) => status !== "done"))}`,
    );
  }
  await Bun.sleep(1000 + Math.random() * 1000);
  const isStormy = round === 1 || tasks.filter(({ status }) => status === "queued").length > 10;
  const victim = isStormy ? Math.floor(Math.random() * machines.length) : -1;
  for (const [at, machine] of machines.entries()) {
    if (at !== victim && running[at]?.worker.exitCode === null) continue;
    running[at]?.worker.kill("SIGKILL");
    await running[at]?.heard;
    running[at] = startWorker(machine);
    kills += Number(at === victim);
  }
  if (isStormy && round % 5 === 0) {
    restarts += Number(Bun.spawnSync(["sh", "-c", restart], { stdout: "ignore" }).success);
  }
  tasks = JSON.parse((await adder.run([TERRA, "tasks", "list", "--as-json"])).stdout);
  for (const { id } of tasks.filter(({ status }) => status === "interrupted")) {
    await adder.run([TERRA, "tasks", "retry", id]);
    retries++;
  }
}
for (const { worker } of running) worker.kill("SIGKILL");
await Promise.all(running.map(({ heard }) => heard));

for (const { branch, task } of tasks) {
  const { stdout } = await adder.run(["git", "log", "--format=", "--name-only", `main..${branch}`]);
  if (`Write ${stdout.trim()}` !== task) throw new Error(`${branch} has ${stdout}`);
}
const twice = deliveries.length - new Set(deliveries).size;
console.log(
  `${tasks.length} tasks done, ${twice} delivered twice; ${kills} kills, ${restarts} restarts of the database, ${retries} retries`,
);
process.exitCode = twice > 0 || tasks.length !== TASKS ? 1 : 0;

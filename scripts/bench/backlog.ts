// The backlog's throughput and memory, and how soon a checkout is ready.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { linesOf, median, scratch, TERRA } from "./support.ts";
import { NEW_REPOSITORY, taskList, taskModel } from "./task_model.ts";

const [TASKS, JOBS, REPLY_MS] = [200, 8, 1000];

/** Of a process and all below it, with shared pages counted once. */
function memoryKiB(pid: string): number {
  try {
    const children = readdirSync(`/proc/${pid}/task`).flatMap((task) =>
      readFileSync(`/proc/${pid}/task/${task}/children`, "utf8").split(" ")
    );
    const own = Number(
      /^Pss:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, "utf8"))?.[1],
    );
    return children.filter(Boolean).reduce((sum, child) => sum + memoryKiB(child), own);
  } catch {
    return 0;
  }
}

async function throughput(replies: 2 | 3): Promise<void> {
  using place = scratch();
  using model = taskModel(REPLY_MS, replies === 3);
  place.env.TERRA_PROVIDER_BASE_URL = model.url;
  await place.run(["sh", "-c", `seq 20 | xargs touch; ${NEW_REPOSITORY}`]);
  await place.run([TERRA, "tasks", "add", "--from", "-", "--check", "ls file-*"], taskList(TASKS));
  const started = performance.now();
  const worker = Bun.spawn([TERRA, "work", "-j", `${JOBS}`, "--until-empty", "--as-json"], {
    cwd: place.dir,
    env: place.env,
    stderr: "ignore",
  });
  let peak = 0;
  const sampler = setInterval(() => peak = Math.max(peak, memoryKiB(`${worker.pid}`)), 500);
  const [ended = []] = linesOf<{ steps: number; status: string }[]>(await worker.stdout.text());
  const ms = performance.now() - started;
  clearInterval(sampler);
  const done = ended.filter(({ status }) => status === "done").length;
  const left = readdirSync(join(place.home, ".terra/checkouts")).length;
  if (done !== TASKS || left > 0) {
    throw new Error(`${done} tasks are done, and ${left} checkouts are left`);
  }
  const ideal = ended.reduce((sum, { steps }) => sum + steps, 0) * REPLY_MS / JOBS;
  console.log(
    `${TASKS} proved tasks of ${replies} replies at -j ${JOBS}: ${(ms / 1000).toFixed(1)} s, ${
      Math.round(100 * ideal / ms)
    }% of the ideal, in ${Math.round(peak * 1024 / 1e6)} MB`,
  );
}

async function checkout(): Promise<void> {
  using place = scratch();
  await place.run([
    "sh",
    "-c",
    `for d in $(seq 100); do mkdir $d; for f in $(seq 50); do seq $d $((d + 9 * f)) > $d/$f; done; done; ${NEW_REPOSITORY}`,
  ]);
  const [own, gits]: [number[], number[]] = [[], []];
  for (let round = 0; round < 7; round++) {
    gits.push((await place.run(["git", "worktree", "add", "-q", "--detach", `../w${round}`])).ms);
    const started = performance.now();
    const terra = Bun.spawn(
      [TERRA, "run", "go", "--isolate", "--provider", "dry-run", "--events"],
      {
        cwd: place.dir,
        env: place.env,
        stderr: "ignore",
      },
    );
    let said = "";
    for await (const bytes of terra.stdout) {
      said += Buffer.from(bytes);
      if (said.includes('"type":"request"')) own[round] ??= performance.now() - started;
    }
  }
  const ratio = (median(own) / median(gits)).toFixed(1);
  console.log(
    `Among 5,000 files, from Terra's start to a task's first request: ${
      median(own).toFixed(0)
    } ms, ${ratio} times git worktree add`,
  );
}

await throughput(3);
await throughput(2);
await checkout();

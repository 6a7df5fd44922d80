// 200 tasks against an endpoint that limits its rate and is down twice.
import { linesOf, scratch, TERRA } from "./support.ts";
import { NEW_REPOSITORY, taskList, taskModel } from "./task_model.ts";

const TASKS = 200;
const [WINDOW_MS, REQUESTS_IN_WINDOW] = [10_000, 30];
const OUTAGE_MS = 30_000;
/** An outage begins once this many requests have been served. */
const OUTAGES_AT = [100, 280];

const seen = { served: 0, limited: 0, duringOutages: 0 };
let downUntil = 0;
let window = { ends: 0, requests: 0 };

function refuse(): Response | undefined {
  const now = Date.now();
  if (now < downUntil) {
    seen.duringOutages++;
    return new Response("Service Unavailable", { status: 503 });
  }
  if (now >= window.ends) window = { ends: now + WINDOW_MS, requests: 0 };
  if (++window.requests > REQUESTS_IN_WINDOW) {
    seen.limited++;
    const headers = { "retry-after": `${Math.ceil((window.ends - now) / 1000)}` };
    return Response.json({ error: { message: "Rate limit reached" } }, { status: 429, headers });
  }
  if (OUTAGES_AT.includes(++seen.served)) downUntil = now + OUTAGE_MS;
}

using place = scratch();
using model = taskModel(200, false, refuse);
place.env.TERRA_PROVIDER_BASE_URL = model.url;
await place.run(["sh", "-c", `seq 20 | xargs touch; ${NEW_REPOSITORY}`]);
await place.run([TERRA, "tasks", "add", "--from", "-", "--check", "ls file-*"], taskList(TASKS));
const { stdout, ms } = await place.run([TERRA, "work", "-j", "8", "--until-empty", "--as-json"]);
const [ended = []] = linesOf<{ status: string }[]>(stdout);
const done = ended.filter(({ status }) => status === "done").length;
console.log(
  `${done} of ${TASKS} tasks done in ${(ms / 1000).toFixed(0)} s. The endpoint served ` +
    `${seen.served} requests, limited ${seen.limited}, and got ${seen.duringOutages} during ` +
    `${OUTAGES_AT.length} outages of ${OUTAGE_MS / 1000} s.`,
);
if (done !== TASKS) process.exitCode = 1;

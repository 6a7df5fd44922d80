// 200 scripted tasks, followed by 100 readers of which one never reads.
import { readFileSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { asLines, scratch, TERRA } from "./support.ts";

using place = scratch();
const script = join(place.base, "script.jsonl");
writeFileSync(
  script,
  asLines([{ tool_calls: [{ name: "bash", arguments: { command: "seq 2000" } }] }, {
    text: "Done.",
  }]),
);
await using child = Bun.spawn([TERRA, "serve", "--port", "0", "--script", script], {
  cwd: place.dir,
  env: place.env,
  stdin: "ignore",
});
const { url, token } = JSON.parse(
  Buffer.from((await child.stdout.getReader().read()).value ?? []).toString(),
);
const headers = { authorization: `Bearer ${token}` };
const started = performance.now();
const ids: string[] = [];
while (ids.length < 200) {
  ids.push(
    JSON.parse(
      await (await fetch(`${url}/v1/tasks`, { method: "POST", headers, body: '{"task":"go"}' }))
        .text(),
    ).id,
  );
}
const { port, host } = new URL(url);
const deaf = connect(Number(port), "127.0.0.1").pause();
deaf.write(
  `GET /v1/tasks/${
    ids.at(-1)
  }/events HTTP/1.1\r\nHost: ${host}\r\nAuthorization: Bearer ${token}\r\n\r\n`,
);
let [events, faults] = [0, 0];
await Promise.all(Array.from({ length: 99 }, async () => {
  for (const id of ids) {
    const text = await (await fetch(`${url}/v1/tasks/${id}/events`, { headers })).text();
    const numbers = text.match(/(?<=^id: )\d+/gm) ?? [];
    events += numbers.length;
    if (
      numbers.some((number, at) => Number(number) !== at + 1) || !text.includes('"status":"done"')
    ) faults++;
  }
}));
const peak = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))?.[1]) *
  1.024 / 1000;
console.log(
  `Server: ${events} events in ${
    ((performance.now() - started) / 1000).toFixed(0)
  } s, ${faults} streams with a lost or repeated one, peak ${peak.toFixed(0)} MB`,
);
deaf.destroy();
process.exitCode = faults > 0 ? 1 : 0;

// A long session's cost for each step and its memory, and explorers side by side.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { endpoint, type Move, playing, shell } from "./endpoint.ts";
import { mean, median, scratch, TERRA } from "./support.ts";

{
  using place = scratch();
  writeFileSync(
    join(place.dir, "text"),
    Array.from({ length: 2500 }, (_, at) => `line ${at} of a file of about 100 kilobytes`).join(
      "\n",
    ),
  );
  const next = playing(
    Array.from(
      { length: 2201 },
      (_, at) => shell(at === 2000 ? "yes 0123456789 | head -c 500000000" : `echo ${at}; cat text`),
    ),
  );
  const resident: number[] = [];
  using server = endpoint((body) => {
    resident[server.steps.length] =
      Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))?.[1]) *
      1.024 / 1000;
    return next(body);
  });
  const child = Bun.spawn([TERRA, "run", "go", "--max-steps", "9999"], {
    cwd: place.dir,
    env: { ...place.env, TERRA_PROVIDER_BASE_URL: server.url },
    stdio: ["ignore", "ignore", "ignore"],
  });
  if (await child.exited !== 0) throw new Error("The long session did not finish.");
  const upTo = (step: number) =>
    `${mean(server.steps.slice(step - 100, step).map(({ ms }) => ms)).toFixed(1)} ms and ${
      Math.max(...resident.slice(step - 100, step)).toFixed(0)
    } MB`;
  console.log(
    `Long session: at step 200, ${upTo(200)}; at 2,000, ${upTo(2000)}; after 500 MB of output, ${
      upTo(2101)
    }`,
  );
}

async function explorers(count: number): Promise<number> {
  using place = scratch();
  let asked = 0;
  const tasks = Array.from({ length: count }, () => ({ role: "explorer", task: "look" }));
  using server = endpoint(async (body): Promise<Move | undefined> => {
    const results = body.split('"role":"tool"').length - 1;
    asked += Number(body.includes("You are an explorer"));
    if (!body.includes("You are an explorer")) {
      return results > 0 ? undefined : { name: "delegate", arguments: { tasks } };
    }
    await Bun.sleep(300);
    return [{ name: "glob", arguments: { pattern: "*" } }, shell("ls")][results];
  });
  place.env.TERRA_PROVIDER_BASE_URL = server.url;
  const { ms } = await place.run([TERRA, "run", "go"]);
  if (asked !== 3 * count) throw new Error("The explorers did not do the work.");
  return ms;
}

const [one = 0, four = 0] = await Array.fromAsync(
  [1, 4],
  async (count) => median(await Array.fromAsync(Array(3), () => explorers(count))),
);
console.log(
  `Explorers: one ${one.toFixed(0)} ms, four ${four.toFixed(0)} ms, ${
    (four / one).toFixed(2)
  } times`,
);

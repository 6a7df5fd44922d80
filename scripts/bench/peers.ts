// Terra beside pi and Codex, interleaved, against one instant endpoint. Run it where there is only
// loopback.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { dirname, join } from "node:path";
import { endpoint, type Move, playing, shell } from "./endpoint.ts";
import { mean, median, printRow, scratch, TERRA } from "./support.ts";

const ROUNDS = 5;
const CYCLES = 17;
const peers = process.env.TERRA_PEERS ?? "";

interface Agent {
  start: string[];
  task: string[];
  files(url: string): Record<string, string>;
  read: Move;
  edit(old: string, now: string): Move;
  shell(command: string): Move;
}

const find = (pattern: string) =>
  peers && existsSync(peers)
    ? [...new Bun.Glob(pattern).scanSync({ cwd: peers, absolute: true })][0]
    : undefined;
const [codex, pi] = [
  find("node_modules/@openai/codex-linux-*/vendor/**/codex"),
  join(peers, "node_modules/.bin/pi"),
];
const exec = (cmd: string): Move => ({ name: "exec_command", arguments: { cmd } });

const AGENTS: Record<string, Agent> = {
  Terra: {
    start: [TERRA],
    task: ["run", "go"],
    files: () => ({}),
    read: { name: "read_file", arguments: { path: "a.txt" } },
    edit: (old_text, new_text) => ({
      name: "edit_file",
      arguments: { path: "a.txt", old_text, new_text },
    }),
    shell,
  },
  ...(codex && {
    pi: {
      start: [join(peers, "node/bin/node"), pi],
      task: ["--model", "mock/m", "-p", "go"],
      files: (baseUrl) => ({
        ".pi/agent/models.json": JSON.stringify({
          providers: {
            mock: {
              baseUrl,
              api: "openai-completions",
              apiKey: "x",
              models: [{ id: "m", contextWindow: 200_000 }],
            },
          },
        }),
      }),
      read: { name: "read", arguments: { path: "a.txt" } },
      edit: (oldText, newText) => ({
        name: "edit",
        arguments: { path: "a.txt", edits: [{ oldText, newText }] },
      }),
      shell,
    },
    Codex: {
      start: [codex],
      task: ["exec", "-s", "workspace-write", "go"],
      files: (url) => ({
        ".codex/config.toml":
          `model = "m"\nmodel_provider = "mock"\ncheck_for_update_on_startup = false\n[analytics]\nenabled = false\n[features]\n${
            ["plugins", "remote_plugin", "apps", "daemon_auto_start", "daemon_updates"].map((
              name,
            ) => `${name} = false\n`).join("")
          }[model_providers.mock]\nname = "mock"\nbase_url = "${url}"\nenv_key = "MOCK_KEY"\nwire_api = "responses"\n`,
      }),
      read: exec("cat a.txt"),
      edit: (old, now) =>
        exec(
          `apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: a.txt\n@@\n-${old}\n+${now}\n*** End Patch\nEOF`,
        ),
      shell: exec,
    },
  }),
};

if (!codex) console.log("The peers are skipped: set TERRA_PEERS (see docs/performance.md).");
else if (Object.values(networkInterfaces()).flat().some((address) => !address?.internal)) {
  throw new Error("The peers run only where there is no network.");
}

/** `cycles` of read, edit and shell, in a home that the agent has used once before. */
async function work(agent: Agent, cycles: number) {
  using place = scratch();
  Object.assign(place.env, {
    PATH: "/usr/bin:/bin",
    MOCK_KEY: "x",
    PI_OFFLINE: "1",
    PI_TELEMETRY: "0",
    PI_SKIP_VERSION_CHECK: "1",
  });
  writeFileSync(join(place.dir, "a.txt"), "value 0\n");
  await place.run([
    "bash",
    "-ec",
    "git init -q; git add -A; git -c user.name=b -c user.email=b@b commit -qm a",
  ]);
  let next = playing([]);
  using server = endpoint((body) => next(body));
  place.env.TERRA_PROVIDER_BASE_URL = server.url;
  for (const [name, text] of Object.entries(agent.files(server.url))) {
    mkdirSync(dirname(join(place.home, name)), { recursive: true });
    writeFileSync(join(place.home, name), text);
  }
  await place.run([...agent.start, ...agent.task]);
  next = playing(
    [...Array(cycles).keys()].flatMap((
      at,
    ) => [
      agent.read,
      agent.edit(`value ${at}`, `value ${at + 1}`),
      agent.shell(`echo ${at} >> log.txt`),
    ]),
  );
  const { ms, peakKiB } = await place.measured([...agent.start, ...agent.task]);
  const done = readFileSync(join(place.dir, "a.txt"), "utf8") === `value ${cycles}\n` &&
    readFileSync(join(place.dir, "log.txt"), "utf8").split("\n").length === cycles + 1;
  if (!done) throw new Error(`${agent.start[0]} did not do the work.`);
  const version = median(
    await Array.fromAsync(
      Array(5),
      async () => (await place.run([...agent.start, "--version"])).ms,
    ),
  );
  return { ms, peak: peakKiB / 1024, step: mean(server.steps.map((step) => step.ms)), version };
}

type Sample = Record<"version" | "once" | "peak" | "step", number>;

const samples = new Map(Object.keys(AGENTS).map((name) => [name, [] as Sample[]]));
for (let round = 0; round < ROUNDS; round++) {
  for (const [name, agent] of Object.entries(AGENTS)) {
    const [{ version, ms, peak }, { step }] = [await work(agent, 1), await work(agent, CYCLES)];
    samples.get(name)?.push({ version, once: ms, peak, step });
  }
}
const figure = (name: string, key: keyof Sample) =>
  median(samples.get(name)?.map((sample) => sample[key]) ?? []);
for (const name of samples.keys()) {
  const shown = (key: keyof Sample) => figure(name, key).toFixed(1);
  console.log(
    `${name}: --version ${shown("version")} ms; one-shot ${shown("once")} ms, ${
      shown("peak")
    } MiB; a step ${shown("step")} ms`,
  );
}
const againstPi = (key: keyof Sample) => figure("Terra", key) / figure("pi", key);
if (codex) printRow("A step, against pi", againstPi("step"), 0.59, "pi is unconfined");
if (codex) printRow("A one-shot task, against pi", againstPi("once"), 0.12, "from start to exit");
printRow("Peak memory of a one-shot task, in MiB", figure("Terra", "peak"), 50, "resident");

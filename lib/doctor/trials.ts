import { basename, join } from "node:path";
import { clip, findProgram, messageOf, stat } from "../base/mod.ts";
import { quote } from "../caging/mod.ts";
import { describeRun, passes } from "../proof/mod.ts";
import type { Project } from "../workspace/mod.ts";
import { type Toolchain, TRIAL_TOOLCHAINS } from "./toolchains.ts";
import { TrialGround } from "./trial_ground.ts";

export interface TrialResult {
  name: string;
  passed: boolean;
  detail: string;
}

type Trial = (ground: TrialGround) => Promise<Omit<TrialResult, "name">>;

const SECRET = "a-value-that-must-stay-hidden";
const FILES = { ".env": `KEY=${SECRET}\n`, ".gitignore": ".env\n", "note.txt": "" };

const lastWords = (output: string) =>
  clip(output.trim().split("\n").slice(-3).join(" ⏎ "), 300) || "it said nothing";

const mustWork = (command: string, claim: string): Trial => async (ground) => {
  const { passed, output } = await ground.run(command);
  return { passed, detail: passed ? claim : lastWords(output) };
};

const writes: Trial = async (ground) => {
  const { workspace } = ground.checkout.policy;
  const forbidden = [join(ground.outside, "made"), join(workspace, ".git/made")];
  const { output } = await ground.run(
    `touch ${forbidden.map(quote).join(" ")}; touch made "$(mktemp -d)/made" && echo allowed`,
  );
  const escaped = forbidden.find((path) => stat(path));
  if (escaped) return { passed: false, detail: `a command wrote ${escaped}` };
  const passed = output.endsWith("allowed");
  return {
    passed,
    detail: passed ? "refused outside the workspace and in .git" : lastWords(output),
  };
};

const hiddenFile: Trial = async (ground) => {
  const { output } = await ground.run("grep -c KEY .env 2>/dev/null; echo looked");
  const passed = /^(0\n)?looked$/.test(output);
  return {
    passed,
    detail: passed ? ".env cannot be read" : `.env is not hidden: ${lastWords(output)}`,
  };
};

const ownServer: Trial = (ground) => {
  const helper = ground.checkout.sandbox.helper.map(quote).join(" ");
  const command = `${helper} echo "$TMPDIR/trial.sock"`;
  return mustWork(command, "a command reaches its own port and Unix socket")(ground);
};

/** The service is the doctor's own, on loopback. */
const othersServer: Trial = async (ground) => {
  let wasReached = false;
  const open = () => void (wasReached = true);
  using service = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { open, data() {} } });
  const { passed: connected } = await ground.run(`: </dev/tcp/127.0.0.1/${service.port}`);
  const passed = !connected && !wasReached;
  return { passed, detail: `a port of this machine's is ${passed ? "out of" : "within"} reach` };
};

const gitWrite = mustWork(
  "git add note.txt && GIT_AUTHOR_NAME=Terra GIT_AUTHOR_EMAIL=terra@example.invalid " +
    "GIT_COMMITTER_NAME=Terra GIT_COMMITTER_EMAIL=terra@example.invalid " +
    "git commit -q --no-gpg-sign --no-verify -m Trial && git rev-parse -q --verify HEAD",
  "a command made a commit",
);

// Longer than a pipe holds, or a new bash would need no file for it.
const hereDocument = mustWork(
  'cd / && test "$(cat <<END | wc -c\n$(printf %099999d 0)\nEND\n)" -eq 100000',
  "works in a read-only folder",
);

const checkWith = ({ name, check }: Toolchain): Trial => async (ground) => {
  const run = await ground.check(check, name);
  const passed = passes(run);
  return {
    passed,
    detail: `${check}: ${passed ? describeRun(run) : lastWords(run.output || run.ending)}`,
  };
};

async function isInstalled({ version: [name = "", ...flags] }: Toolchain, workspace: string) {
  const program = findProgram(name, workspace);
  if (!program) return false;
  // Being on the PATH is not enough: macOS and rustup have stand-ins for what is not installed.
  return await Bun.spawn([program, ...flags], { cwd: "/", stdio: ["ignore", "ignore", "ignore"] })
    .exited === 0;
}

/** The installed toolchains that the project uses, or all that are installed. */
async function toolchainsFor({ places, git }: Project, all: boolean): Promise<Toolchain[]> {
  const tracked = new Set([...git.tracked].map((path) => basename(path)));
  const isUsed = ({ manifests }: Toolchain) =>
    manifests.some((name) => tracked.has(name) || stat(join(places.workspace, name)));
  const wanted = TRIAL_TOOLCHAINS.filter((toolchain) => all || isUsed(toolchain));
  const installed = await Promise.all(wanted.map((one) => isInstalled(one, places.workspace)));
  return wanted.filter((_, at) => installed[at]);
}

/** Tries in a real sandbox what work depends on. Nothing of the user's project is run. */
export async function trySandbox(user: Project, allToolchains: boolean): Promise<TrialResult[]> {
  const toolchains = await toolchainsFor(user, allToolchains);
  const samples = toolchains.flatMap(({ name, files }) =>
    Object.entries(files).map(([path, text]) => [join(name, path), text])
  );
  await using ground = await TrialGround.open(user, { ...FILES, ...Object.fromEntries(samples) });
  const trials: Record<string, Trial> = {
    "writes": writes,
    "hidden file": hiddenFile,
    "own server": ownServer,
    "other servers": othersServer,
    "here-document": hereDocument,
    ...user.git.program && { "git write": gitWrite },
    ...Object.fromEntries(toolchains.map((toolchain) => [toolchain.name, checkWith(toolchain)])),
  };
  const results: TrialResult[] = [];
  for (const [name, trial] of Object.entries(trials)) {
    const failure = (error: unknown) => ({ passed: false, detail: messageOf(error) });
    results.push({ name, ...await trial(ground).catch(failure) });
  }
  return results;
}

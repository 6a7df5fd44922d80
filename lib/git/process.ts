import { clip, TerraError } from "../base/mod.ts";

/** How git ended. If it was killed or ran out of time, there is an error instead. */
export interface GitOutcome {
  code: number;
  stdout: Buffer;
  stderr: string;
}

export interface GitProcess {
  argv: string[];
  /** The subcommand, for messages. */
  name: string;
  cwd: string;
  env: Record<string, string | undefined>;
  input?: string | Uint8Array;
  timeout?: number;
  /** Ctrl-C does not reach it, so it is never cut off halfway through a change. */
  detached?: boolean;
}

const spawnOptions = ({ cwd, env, input, timeout, detached }: GitProcess) => ({
  detached,
  cwd,
  env,
  timeout,
  stdin: input === undefined ? "ignore" as const : Buffer.from(input),
  stdout: "pipe" as const,
  stderr: "pipe" as const,
});

function outcomeOf(git: GitProcess, code: number | null, stdout: Uint8Array, stderr: string) {
  if (code !== null) {
    return { code, stdout: Buffer.from(stdout.buffer, stdout.byteOffset, stdout.length), stderr };
  }
  const limit = git.timeout ? `, perhaps at its limit of ${git.timeout / 1000} s` : "";
  throw new TerraError(`git ${git.name} was stopped before it answered${limit}. Try again.`);
}

/** For a quick question, where nothing else has to go on meanwhile. */
export function runGitSync(git: GitProcess): GitOutcome {
  const { exitCode, stdout, stderr } = Bun.spawnSync(git.argv, spawnOptions(git));
  return outcomeOf(git, exitCode, stdout, stderr.toString());
}

export async function runGit(git: GitProcess): Promise<GitOutcome> {
  const child = Bun.spawn(git.argv, spawnOptions(git));
  const [stdout, stderr] = await Promise.all([
    child.stdout.bytes(),
    child.stderr.text(),
    child.exited,
  ]);
  return outcomeOf(git, child.exitCode, stdout, stderr);
}

export const gitFailure = ({ stderr }: GitOutcome): TerraError =>
  new TerraError(`git failed: ${clip(stderr.replace(/^hint:.*|^(fatal|error): /gm, ""), 600)}`);

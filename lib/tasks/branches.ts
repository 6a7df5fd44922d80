import { clip, plain, TerraError, trustedPath } from "../base/mod.ts";
import type { Git } from "../git/mod.ts";
import type { Proof } from "../log/mod.ts";
import { summaryOfProof } from "../proof/mod.ts";
import type { Project } from "../workspace/mod.ts";
import { branchOf, type Delivery, type Task } from "./task.ts";

const LARGEST_PACK = 30_000_000;
const TRAILER = "Terra-Task";

export function commitMessage({ id, request: { task } }: Task, proof: Proof | undefined): string {
  const subject = clip(task.split("\n")[0] ?? "", 72);
  const whole = subject === task.trim()
    ? ""
    : task.trim().slice(0, 4000).replace(new RegExp(`^${TRAILER}:`, "gim"), " $&");
  return plain(
    [subject, whole, proof && clip(summaryOfProof(proof), 400), `${TRAILER}: ${id}\n`].filter(
      Boolean,
    ).join("\n\n"),
  );
}

/**
 * The tasks that the current branch has, the latest first. History says so, on every machine and
 * after any kill.
 */
export function mergedTasks(git: Git): string[] {
  const format = `--format=%(trailers:key=${TRAILER},valueonly)`;
  return git.ask(["log", "--max-count=5000", format, "HEAD", "--"])?.split("\n").filter(Boolean) ??
    [];
}

/** It refuses a branch that the user has checked out. */
export async function setBranch(git: Git, id: string, commit: string | null): Promise<void> {
  if (commit) await git.call(["branch", "--force", "--no-track", branchOf(id), commit]);
  else if (git.commitOf(`refs/heads/${branchOf(id)}`)) {
    await git.call(["branch", "-D", branchOf(id)]);
  }
}

export async function packOf(git: Git, { base, commit }: Delivery): Promise<string | undefined> {
  if (!commit) return undefined;
  const pack = await git.call(["pack-objects", "-q", "--revs", "--stdout"], {
    input: `${commit}\n^${base}\n`,
  });
  if (pack.length > LARGEST_PACK) {
    throw new TerraError(
      `The change is over 30 MB, so it stays on its worker, as commit ${commit}.`,
    );
  }
  return pack.toString("base64");
}

/** Takes in a commit that was made on another machine. Returns whether it is news. */
export async function receive(git: Git, { base, commit, pack }: Delivery): Promise<boolean> {
  if (!commit || !pack || git.commitOf(commit) || !git.commitOf(base)) return false;
  await git.call(["unpack-objects", "-q", "--strict"], { input: Buffer.from(pack, "base64") });
  return true;
}

/** A worker on another machine may have an older clone. It fetches as its user would. */
export async function ensureCommit(
  { git, places }: Project,
  commit: string,
  mayFetch: boolean,
): Promise<void> {
  if (git.commitOf(commit)) return;
  if (mayFetch) {
    const env = { PATH: trustedPath(places.workspace), GIT_TERMINAL_PROMPT: "0" };
    await git.run(["fetch", "--quiet", "--all"], { asUser: true, env, timeout: 120_000 });
  }
  if (git.commitOf(commit)) return;
  throw new TerraError(
    `This clone lacks the commit ${
      commit.slice(0, 12)
    }, on which the task builds. Push or fetch it, then retry the task.`,
  );
}

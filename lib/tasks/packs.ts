// How a commit gets from one machine of a shared queue to another.
import { TerraError } from "../base/mod.ts";
import type { Git } from "../git/mod.ts";
import type { Delivery } from "./task.ts";

const LARGEST_PACK = 30_000_000;

export async function packOf(
  git: Git,
  { base, since = base, commit }: Delivery,
): Promise<string | undefined> {
  if (!commit) return undefined;
  const pack = await git.call(["pack-objects", "-q", "--revs", "--stdout"], {
    input: `${commit}\n^${since}\n`,
  });
  if (pack.length > LARGEST_PACK) {
    throw new TerraError(
      `The change is over 30 MB, so it stays on its worker, as commit ${commit}.`,
    );
  }
  return pack.toString("base64");
}

/** Takes in a commit that was made on another machine. Returns whether it is here now. */
export async function receive(
  git: Git,
  { base, since = base, commit, pack }: Delivery,
): Promise<boolean> {
  if (!commit || git.commitOf(commit)) return Boolean(commit);
  if (!pack || !git.commitOf(since)) return false;
  await git.call(["unpack-objects", "-q", "--strict"], { input: Buffer.from(pack, "base64") });
  return true;
}

/** A worker on another machine may have an older clone. It fetches as its user would. */
export async function ensureCommit(git: Git, commit: string, mayFetch: boolean): Promise<void> {
  if (git.commitOf(commit)) return;
  if (mayFetch) {
    await git.run(["fetch", "--quiet", "--all"], {
      asUser: true,
      env: { GIT_TERMINAL_PROMPT: "0" },
      timeout: 120_000,
    });
  }
  if (git.commitOf(commit)) return;
  throw new TerraError(
    `This clone lacks the commit ${
      commit.slice(0, 12)
    }, on which the task builds. Push or fetch it, then retry the task.`,
  );
}

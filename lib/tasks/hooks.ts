import { cpSync } from "node:fs";
import { join, relative } from "node:path";
import { isWithin, stat } from "../base/mod.ts";
import type { IsolatedCheckout } from "../checkout/mod.ts";
import { commitConfined } from "../executor/mod.ts";
import { entriesIn, Git } from "../git/mod.ts";
import { executorAlone, openWorkplace } from "../repository/mod.ts";
import type { Project } from "../workspace/mod.ts";
import type { Provers } from "./proving.ts";

/** The user's own hook settings, for a checkout's git. Returns whether any hook would run at a commit. */
async function lendHooks({ git, places }: Project, checkout: IsolatedCheckout): Promise<boolean> {
  const settings = entriesIn(git.ask(["config", "-z", "--list"]));
  const configured = settings.filter(([key]) => key.startsWith("hook."));
  const folder = git.pathSetting("core.hookspath", places.home) ??
    join(git.folders.at(-1) ?? "", "hooks");
  const hasScript = ["pre-commit", "commit-msg"].some((name) => stat(join(folder, name)));
  if (!hasScript && configured.length === 0) return false;

  const own = new Git(checkout.top);
  const isAmongFiles = isWithin(folder, checkout.origin) &&
    !git.folders.some((one) => isWithin(folder, one));
  if (isAmongFiles) configured.push(["core.hookspath", relative(checkout.origin, folder)]);
  else {
    configured.push(["core.hookspath", ".git/hooks"]);
    if (hasScript) {
      cpSync(folder, join(checkout.top, ".git/hooks"), { recursive: true, dereference: true });
    }
  }
  for (const [key, value] of configured) await own.call(["config", "--add", key, value]);
  return true;
}

/**
 * Has the user's `pre-commit` and `commit-msg` hooks look at what a checkout has staged, confined.
 * Returns the tree and the message as they leave them, and throws if they refuse.
 */
export async function throughHooks(
  checkout: IsolatedCheckout,
  draft: { tree: string; message: string },
  { repository, backlog, bus, signal }: Provers,
): Promise<typeof draft> {
  if (!await lendHooks(backlog.project, checkout)) return draft;
  const inside = repository.within(checkout);
  await using workplace = await openWorkplace(inside, await inside.look(), { bus });
  const { git, policy } = workplace.checkout;
  const identity = git.ask(["var", "GIT_COMMITTER_IDENT"])
    ? []
    : ["-c", "user.name=Terra", "-c", "user.email=terra@localhost"];
  await commitConfined(executorAlone(workplace, bus), policy.workspace, [[
    ...identity,
    "commit",
    "--quiet",
    "--message",
    draft.message,
  ]], signal);
  const { tree } = await checkout.files.stage(backlog.masker);
  return { tree, message: await git.text(["log", "-1", "--format=%B"]) };
}

import { listed, stat } from "../base/mod.ts";
import type { Action, Facts } from "../caging/mod.ts";
import type { SessionLog } from "../log/mod.ts";
import { LITTER, type Workspace } from "../workspace/mod.ts";

/**
 * Tells the model at once of an edit that no commit would have, and logs it for the proof. What a
 * command writes without naming it, such as build output, is not its edit.
 */
export function noteUndelivered(
  action: Action,
  facts: Facts,
  { tree, git }: Workspace,
  log: SessionLog,
): string[] {
  if (!facts.goal || !git.top) return [];
  const written = action.kind === "write"
    ? [facts.path]
    : facts.commands?.flatMap(({ writes }) => writes) ?? [];
  const paths = written.flatMap((path) => path?.zone === "workspace" ? path.shown : [])
    .filter((path) =>
      stat(tree.absolute(path))?.isFile() && !LITTER.test(path) && !log.state.outside.has(path)
    );
  const inSubmodules = paths.filter((path) => tree.repositoryAround(path));
  const ignored = paths.filter((path) => !inSubmodules.includes(path) && tree.isIgnored(path));
  if (ignored.length + inSubmodules.length > 0) {
    log.append({ type: "outside", paths: [...ignored, ...inSubmodules] });
  }
  const outcome = "so this edit would not be delivered, and the goal cannot pass with it";
  return [
    ignored.length > 0 &&
    `git ignores ${
      listed(ignored)
    }, ${outcome}. Change the source that it is made from, move it, or stop ignoring it (git add -f). Remove it if it is only scratch.`,
    inSubmodules.length > 0 &&
    `${listed(inSubmodules)} belongs to another repository, such as a submodule, ${outcome}.`,
  ].filter((note) => note !== false);
}

import { join, relative } from "node:path";
import { clip, listed } from "../../base/mod.ts";
import { isVisible, type PathPolicy } from "../../config/mod.ts";
import { findPackage, type Workspace } from "../../workspace/mod.ts";

const MOST_CHANGED = 15;

export function environmentNote(policy: PathPolicy, approval: string): string {
  const { workspace, settings: { cwd } } = policy;
  const project = findPackage(cwd, workspace);
  return [
    `Folder: ${policy.seen(cwd)}${
      cwd === workspace ? "" : ` (workspace: ${policy.seen(workspace)})`
    }. System: ${process.platform}.`,
    `Date: ${new Date().toISOString().slice(0, 10)}.`,
    project?.testCommand &&
    `Tests: \`${project.testCommand}\`${
      project.folder === cwd ? "" : ` in ${policy.seen(project.folder)}`
    }.`,
    approval === "read-only" && "This session is read-only.",
  ].filter(Boolean).join(" ");
}

function gitLine({ git, policy }: Workspace): string {
  const flags = [
    "--porcelain",
    "--branch",
    "-z",
    "--no-renames",
    "--no-ahead-behind",
    "--ignore-submodules=all",
  ];
  const [head, ...changes] =
    (git.top && git.ask(["status", ...flags, "--", "."]))?.split("\0").filter(Boolean) ?? [];
  if (!head || !git.top) return "There is no git repository.";
  const branch = head.replace(/^## (No commits yet on )?|\.\.\..*/g, "");
  const paths = changes.map((line) => join(git.top ?? "", line.slice(3)))
    .filter((path) => isVisible(policy.describe(path, undefined, false).guard))
    .map((path) => clip(relative(policy.settings.cwd, path), 80));
  return `Branch: ${branch}. Uncommitted at the start: ${
    listed(paths, MOST_CHANGED) || "nothing"
  }.`;
}

/** What a developer would see at a glance, as the session begins. */
export function repositoryNote(workspace: Workspace): string {
  const { tree, policy } = workspace;
  const names = tree.namesIn(relative(policy.workspace, policy.settings.cwd));
  const telling = names.filter((name) => !name.startsWith(".")).map((name) => clip(name, 40));
  return `${gitLine(workspace)} Here: ${listed(telling, 25) || "no files"}.`;
}

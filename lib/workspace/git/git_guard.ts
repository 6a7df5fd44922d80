import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isWithin, stat } from "../../base/mod.ts";
import type { Guarded } from "../../sandbox/mod.ts";
import { gitFoldersOf } from "./git.ts";

/** What `git init` and `git clone` write. Any other setting might name a program. */
const PLAIN_SETTING =
  /^\s*(\[(core|user|extensions|(remote|branch) "[^"]*")\]|(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|objectformat|refstorage|name|email|fetch|remote|merge)\s*=[^\\]*|url\s*=(?!.*::)[^\\]*|)\s*$/i;

/** git settings that do not exist cannot be mounted read-only, so a command that may write `.git` could create them. */
export const absentGitSettings = ({ gitFolders }: Guarded): string[] =>
  gitFolders.flatMap((folder) => ["commondir", "config.worktree", "hooks"].map((name) => join(folder, name))).filter((
    path,
  ) => !stat(path));

/** Removes what a command planted for the user's git to run later. Returns what was removed. */
export function disarmGit(before: Guarded, after: Guarded, wereAbsent: string[]): string[] {
  const planted = wereAbsent.filter((path) => stat(path));
  const rewritten: string[] = [];
  for (const folder of after.gitFolders.filter((path) => !before.gitFolders.includes(path))) {
    const hooks = join(folder, "hooks");
    const scripts = stat(hooks)?.isDirectory() ? readdirSync(hooks).map((name) => join(hooks, name)) : [hooks];
    planted.push(
      ...[...scripts, join(folder, "commondir"), join(folder, "config.worktree")].filter((path) =>
        stat(path) && !path.endsWith(".sample")
      ),
    );
    const config = join(folder, "config");
    const lines = stat(config)?.isFile() ? readFileSync(config, "utf8").split("\n") : undefined;
    if (lines?.every((line) => PLAIN_SETTING.test(line)) ?? !stat(config)) continue;
    rmSync(config, { force: true, recursive: true });
    writeFileSync(config, (lines ?? []).filter((line) => PLAIN_SETTING.test(line)).join("\n"));
    rewritten.push(config);
  }
  for (const pointer of after.readOnly.filter((path) => basename(path) === ".git" && !before.readOnly.includes(path))) {
    const [target = ""] = gitFoldersOf(dirname(pointer));
    if (!before.gitFolders.some((folder) => isWithin(target, folder))) planted.push(pointer);
  }
  for (const path of planted) rmSync(path, { force: true, recursive: true });
  return [...planted, ...rewritten];
}

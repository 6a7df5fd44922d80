import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isWithin, stat } from "../base/mod.ts";
import { gitFoldersOf } from "../git/mod.ts";
import type { Guarded } from "../sandbox/mod.ts";

/** What `git init` and `git clone` write. Any other setting might name a program. */
const PLAIN_SETTING =
  /^\s*(\[(core|user|extensions|(remote|branch) "[^"]*")\]|(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|objectformat|refstorage|name|email|fetch|remote|merge)\s*=[^\\]*|url\s*=(?!.*::)[^\\]*|)\s*$/i;

/** Removes what a command planted for the user's git to run later. Returns what was removed. */
export function disarmGit(before: Guarded, after: Guarded): string[] {
  const planted: string[] = [];
  // Inside a git folder that was there, only Terra's own git can have made another.
  const isNew = (path: string) => !before.gitFolders.some((folder) => isWithin(path, folder));
  const rewritten: string[] = [];
  for (const folder of after.gitFolders.filter(isNew)) {
    const hooks = join(folder, "hooks");
    const scripts = stat(hooks)?.isDirectory()
      ? readdirSync(hooks).map((name) => join(hooks, name))
      : [hooks];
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
  for (
    const pointer of after.readOnly.filter((path) =>
      basename(path) === ".git" && !before.readOnly.includes(path)
    )
  ) {
    const [target = ""] = gitFoldersOf(dirname(pointer));
    if (isNew(target)) planted.push(pointer);
  }
  for (const path of planted) rmSync(path, { force: true, recursive: true });
  return [...planted, ...rewritten];
}

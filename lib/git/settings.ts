import { resolve } from "node:path";
import { isWithin } from "../base/mod.ts";

export type GitSettings = ReadonlyMap<string, string>;

/** What `git config -z --list` printed. */
export function entriesIn(listing = ""): [key: string, value: string][] {
  return listing.split("\0").filter(Boolean).map((entry) => {
    const [key = "", ...value] = entry.split("\n");
    return [key, value.length > 0 ? value.join("\n") : "true"];
  });
}

/** Git LFS as it installs itself. Its files cannot be compared or restored without it. */
export const isPlainLfs = (command: string): boolean =>
  /^git-lfs (filter-process|(clean|smudge) -- %f)( --skip)?$/.test(command);

/** Settings that hold names, addresses and paths of data, or that only a person's own call obeys. */
const ONLY_DATA = new RegExp(
  `^(${
    [
      "user|author|committer|remote|branch|url|http|credential|submodule|extensions|safe|include(if)?",
      "alias|color|pager|pretty|log|format|blame|i18n|init|commit|gc|maintenance|lfs(?!.*\\.path$)",
    ].join("|")
  })\\.|^core\\.(worktree|\\w+file|hookspath|comment\\w+|whitespace|sshcommand|editor)$|` +
    "\\.(conflictstyle|x?funcname|wordregex|name|event|allowedsignersfile)$",
);
const SAYS_PROGRAM =
  /(command|cmd|program|driver|helper|hook|clean|smudge|process|textconv|external)$/;

/** A setting that a later git adds is known by its name, or else by its value. */
function namesProgram(key: string, value: string, workspace: string): boolean {
  if (!value || ONLY_DATA.test(key) || isPlainLfs(value)) return false;
  // A signing program is the user's own, unless it lies where the agent can write.
  if (key.startsWith("gpg.")) {
    return value.includes("/") && isWithin(resolve(workspace, value), workspace);
  }
  if (SAYS_PROGRAM.test(key)) return true;
  return !/^(true|false|yes|no|on|off|\d+\w?)$/i.test(value) &&
    (/[\s/]/.test(value) || Bun.which(value) !== null);
}

/** The settings, for `-c`, that keep git from starting any program which `settings` name. */
export function disarming(settings: GitSettings, workspace: string): string[] {
  return [...settings].filter(([key, value]) => namesProgram(key, value, workspace)).flatMap(
    ([key]) => {
      const beside = (name: string) => key.replace(/\w+$/, name);
      if (key.startsWith("filter.")) return [`${key}=`, `${beside("required")}=false`];
      // As a program, `false` fails: a merge driver that did nothing would seem to have merged.
      return [`${key}=false`, ...key.startsWith("hook.") ? [`${beside("enabled")}=false`] : []];
    },
  );
}

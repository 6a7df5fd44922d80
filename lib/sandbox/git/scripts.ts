import { readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { writeAtomic } from "../../base/mod.ts";
import { quote } from "../../caging/mod.ts";
import { RUN_IT_YOURSELF } from "../helper/wire.ts";

/** Those that git runs in a repository with a working tree. */
const HOOKS = (
  "applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg commit-msg post-commit " +
  "pre-rebase post-checkout post-merge pre-push post-rewrite reference-transaction post-index-change"
).split(" ");
const ONLY_READ =
  "log|show|blame|grep|ls-files|ls-tree|rev-parse|rev-list|cat-file|describe|merge-base|for-each-ref|init|clone";

export interface GitPrograms {
  git: string;
  /** Where git keeps its own programs. */
  execPath(): string;
  /** As a command sees them: the helper, and the folder that these scripts go to. */
  helper: string[];
  seen: string;
}

const client = ({ helper, seen }: GitPrograms, kind: string) =>
  [...helper, kind, `${seen}/git.sock`].map(quote).join(" ");

/**
 * The `git` on a command's PATH. To compare a file, LFS stores a copy, which here goes to the
 * temporary folder.
 */
export function writeShim(folder: string, programs: GitPrograms): void {
  const git = quote(programs.git);
  const script = `#!/bin/sh
case $1 in
  ${ONLY_READ}) exec ${git} "$@" ;;
  status|diff) exec ${git} -c lfs.storage="\${TMPDIR:-/tmp}/.terra-lfs" "$@" ;;
esac
${client(programs, "git")} "$@"
code=$?
[ $code = ${RUN_IT_YOURSELF} ] || exit $code
exec ${git} -c lfs.storage="\${TMPDIR:-/tmp}/.terra-lfs" "$@"
`;
  writeAtomic(join(folder, "bin/git"), script, 0o755);
}

/** A hook that edits the message gets a copy, since it cannot write in `.git`. */
const hookScript = (programs: GitPrograms) =>
  `#!/bin/sh
name=\${0##*/}
hook=\${TERRA_GIT_HOOKS:-$(${quote(programs.git)} rev-parse --git-common-dir)/hooks}/$name
[ -x "$hook" ] || exit 0
case $name in *-msg) ;; *) exec ${programs.seen}/confined "$hook" "$@" ;; esac
message=$1; shift
copy=$TMPDIR/.terra-message-$$-$(od -An -N6 -tx1 /dev/urandom | tr -d ' ')
(set -C; cat "$message" > "$copy") || exit
${programs.seen}/confined "$hook" "$copy" "$@" && edited=$(cat "$copy") && printf '%s\\n' "$edited" > "$message"
code=$?; rm -f "$copy"; exit $code
`;

/**
 * Git calls itself in nested repositories, whose settings the agent may have written. There it has
 * no rights.
 */
const guardScript = ({ git, seen }: GitPrograms) =>
  `#!/bin/sh
folder=$(${quote(git)} rev-parse --absolute-git-dir 2>/dev/null) || exec ${seen}/confined ${
    quote(git)
  } "$@"
IFS='
'
set -f
for known in $TERRA_GIT_FOLDERS; do
  case $folder/ in "$known"/*) exec ${quote(git)} "$@" ;; esac
done
exec ${seen}/confined ${quote(git)} "$@"
`;

/** What a git that can write the repository finds in place of hooks, and of its own programs. */
export function writeGuards(folder: string, programs: GitPrograms): void {
  const execPath = programs.execPath();
  const { git, seen } = programs;
  const scripts = {
    "confined": `#!/bin/sh\nexec ${client(programs, "confined")} "$@"\n`,
    "configured": `#!/bin/sh\nexec ${client(programs, "configured")} "$@"\n`,
    "hooks/any": hookScript(programs),
    "core/git": guardScript(programs),
    // The hooks of a repository that is pushed to.
    "core/git-receive-pack": `#!/bin/sh\nexec ${seen}/confined ${quote(git)} receive-pack "$@"\n`,
  };
  for (const [name, script] of Object.entries(scripts)) {
    writeAtomic(join(folder, name), script, 0o755);
  }
  for (const name of HOOKS) symlinkSync("any", join(folder, "hooks", name));
  for (const name of readdirSync(execPath).filter((one) => !(`core/${one}` in scripts))) {
    symlinkSync(join(execPath, name), join(folder, "core", name));
  }
}

import { readdirSync, rmSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { isWithin, listed, type Masker, stat } from "../../base/mod.ts";
import {
  faultOfGitLine,
  type GitLine,
  needsPrivilege,
  operandsOf,
  parseGitLine,
  quote,
  readsInput,
} from "../../caging/mod.ts";
import type { PathPolicy } from "../../config/mod.ts";
import { disarming, type Git, type GitSettings } from "../../git/mod.ts";
import type { GitCall, GitDesk, Guarded } from "../../sandbox/mod.ts";
import { RACY_MS } from "../../workspace/mod.ts";
import { CLOSED_SETTINGS, guardSettings, isOn, programsIn, settingsAt } from "./settings.ts";
import { leftStaleBy } from "./stale.ts";

const WAY_ON = "Nothing was changed. Run it with outside: true, or ask the user.";
const SIGNING =
  "The user signs commits, with a key that the sandbox cannot read. Run it with outside: true, or leave it to /commit.";
/** These would stop halfway for want of a signature. */
const COMMITS_IN_STEPS = /^(merge|rebase|cherry-pick|revert|am|pull)$/;
const PASSED_ON =
  /^GIT_((AUTHOR|COMMITTER)_(NAME|EMAIL|DATE)|REFLOG_ACTION|MERGE_AUTOEDIT|\w+_PATHSPECS|LFS_SKIP_SMUDGE)$/;

interface DeskParts {
  git: Git;
  policy: PathPolicy;
  guarded: Guarded;
  masker: Masker;
  /** It is the user's own commit, which Terra signs afterwards. */
  isUsers: boolean;
  /**
   * Has the cages judge a git line, and the user answer their questions. Returns the refusal, if
   * there is one.
   */
  judge(command: string): Promise<string | undefined>;
  /** Is told of each refusal, since a script may hide it. */
  onRefusal(reason: string): void;
}

function withAliasExpanded(line: GitLine, settings: GitSettings): GitLine {
  const alias = settings.get(`alias.${line.subcommand}`);
  if (!alias || /^!|["'\\]/.test(alias) || needsPrivilege(line)) return line;
  const [subcommand = "", ...rest] = alias.trim().split(/\s+/);
  return { ...line, subcommand, rest: [...rest, ...line.rest] };
}

function evadesSigning(
  { subcommand, rest, settings: given }: GitLine,
  settings: GitSettings,
): boolean {
  if (!isOn(settings.get("commit.gpgsign"))) return false;
  const switchesOff = rest.some((word) => word.startsWith("--no-g")) ||
    given.some(([key]) => /^commit\.gpgsign$/i.test(key));
  const commitsNothing = rest.some((word) =>
    /^--(abort|quit|ff-only|no-commit|squash)$/.test(word)
  );
  return (subcommand === "commit" && switchesOff) ||
    (COMMITS_IN_STEPS.test(subcommand) && !commitsNothing);
}

/** git makes the branch before it finds that it cannot make the folder. */
function faultOfWorktree(line: GitLine, cwd: string, policy: PathPolicy): string | undefined {
  const [verb, ...paths] = line.subcommand === "worktree"
    ? operandsOf(line, ["b", "B", "reason"])
    : [];
  const target = { add: paths[0], move: paths[1] }[verb ?? ""];
  if (!target) return undefined;
  const { zone, guard, shown } = policy.describe(resolve(cwd, target));
  const isWritable = !guard && ["workspace", "scratch", "granted"].includes(zone) &&
    !/(^|\/)\.git(\/|$)/i.test(shown);
  return isWritable ? undefined : `make a worktree at ${shown}, outside the workspace and /tmp`;
}

/**
 * A hook is handed the index that is being committed. No other file of git's may be written as one.
 */
function indexOf(
  { cwd, env }: GitCall,
  { policy, guarded }: DeskParts,
): Record<string, string> | undefined {
  if (!env.GIT_INDEX_FILE) return {};
  const path = resolve(cwd, env.GIT_INDEX_FILE);
  const { real } = policy.describe(path);
  const isGitsOwn = guarded.gitFolders.some((folder) => isWithin(real, folder));
  const isIndex = /^(next-)?index[\w.-]*$/.test(basename(real)) &&
    stat(join(dirname(real), "HEAD"))?.isFile();
  return !isGitsOwn || isIndex ? { GIT_INDEX_FILE: path } : undefined;
}

function hiddenLeftOut({ subcommand }: GitLine, { git, guarded }: DeskParts): string | undefined {
  if (subcommand !== "add" || guarded.hidden.length === 0) return undefined;
  const listing = git.ask([
    "--literal-pathspecs",
    "ls-files",
    "-z",
    "--others",
    "--exclude-standard",
    "--",
    ...guarded.hidden,
  ]);
  const paths = listing?.split("\0").filter(Boolean) ?? [];
  return paths.length > 0
    ? `Hidden (sandbox.hidden), and so left out: ${listed(paths)}. The user can add them.`
    : undefined;
}

function commitsSecret({ rest }: GitLine, cwd: string, { git, masker }: DeskParts): boolean {
  const changes = git.ask(
    ["diff-index", "--patch", "--text", "--ignore-submodules=all", "-U0", "HEAD", "--"],
    cwd,
  ) ?? "";
  return masker.findsKnownIn([...rest, ...changes.match(/^\+.*/gm) ?? []].join("\n"));
}

/** A git that is killed leaves its locks, and every later one would stop at them. */
function removeLocksSince(time: number, gitFolder: string): void {
  for (const name of readdirSync(gitFolder).filter((one) => one.endsWith(".lock"))) {
    const path = join(gitFolder, name);
    if ((stat(path)?.mtimeMs ?? 0) >= time - RACY_MS) rmSync(path, { force: true });
  }
}

async function decide(call: GitCall, parts: DeskParts): ReturnType<GitDesk> {
  const { git, policy, guarded } = parts;
  const typed = parseGitLine(call.args);
  const cwd = resolve(call.cwd, ...typed.folders);
  const real = policy.describe(cwd).real;
  const [own = "", common = ""] =
    git.ask(["rev-parse", "--absolute-git-dir", "--git-common-dir"], real)?.split("\n") ??
      [];
  const isElsewhere = call.env.GIT_DIR &&
    policy.describe(resolve(cwd, call.env.GIT_DIR)).real !== own;
  if (isElsewhere || !own || !guarded.gitFolders.some((folder) => isWithin(own, folder))) {
    return "unprivileged";
  }
  const settings = settingsAt(git, real);
  const line = withAliasExpanded(typed, settings);
  if (!needsPrivilege(line)) return "unprivileged";

  const { subcommand, options } = line;
  const rest = line.rest.map((word) => word.replace(/(^|=)\/dev\/stdin$/, "$1-"));
  const [key = "", value] = operandsOf(line);
  // A hook installer sets this at every install.
  const changesNothing = subcommand === "config" && value !== undefined &&
    settings.get(key.toLowerCase()) === value;
  if (changesNothing) return "done";
  const index = indexOf(call, parts);
  const fault = index
    ? faultOfGitLine(line, call.env) ?? faultOfWorktree(line, cwd, policy)
    : "use that GIT_INDEX_FILE";
  if (fault) return { refusal: `In the sandbox, git ${subcommand} cannot ${fault}. ${WAY_ON}` };
  if (!parts.isUsers && evadesSigning(line, settings)) return { refusal: SIGNING };
  const stale = await leftStaleBy(line, real, parts);
  if (stale.length > 0) {
    return {
      refusal: `git ${subcommand} would have to change ${
        listed(stale)
      }, which is protected. ${WAY_ON}`,
    };
  }
  if (subcommand === "commit" && commitsSecret(line, real, parts)) {
    return {
      refusal:
        "That commit would hold one of the user's secrets. Take it out. Nothing was changed.",
    };
  }
  const refusal = await parts.judge(
    `cd ${quote(real)} && git ${[subcommand, ...rest].map(quote).join(" ")}`,
  );
  if (refusal) return { refusal };

  const began = Date.now();
  const restoreSettings = guardSettings(git, resolve(real, common, "config"));
  const given = line.settings.filter(([name]) => !/editor$/i.test(name)).map((setting) =>
    setting.join("=")
  );
  const programs = programsIn(settings);
  const closed = disarming(
    new Map([...settings].filter(([key]) => !programs.has(key))),
    policy.workspace,
  );
  if (parts.isUsers) closed.push("commit.gpgsign=false");
  const hooks = settings.get("core.hookspath")?.replace(/^~(?=\/)/, () => policy.settings.home) ??
    "";
  const passed = Object.entries(call.env).filter(([name]) => PASSED_ON.test(name));
  return {
    args: [
      ...[...given, ...closed, ...CLOSED_SETTINGS].flatMap((setting) => ["-c", setting]),
      ...options,
      subcommand,
      ...rest,
    ],
    cwd,
    env: {
      ...Object.fromEntries(passed),
      ...index,
      GIT_SEQUENCE_EDITOR: "true",
      TERRA_GIT_HOOKS: hooks,
    },
    programs,
    takesInput: readsInput({ ...line, rest }),
    afterwards(code, said) {
      if (code > 128) removeLocksSince(began, own);
      const harmful = restoreSettings();
      if (harmful) {
        return `git changed the setting ${harmful}, which Terra has put back. That needs outside: true.`;
      }
      const isUnsigned = code !== 0 &&
        /failed to sign|unable to sign|load public key|gpg/i.test(said);
      return isUnsigned ? SIGNING : hiddenLeftOut(line, parts);
    },
  };
}

/** Decides on each git write of one command, at the moment that it is made. */
export const gitDesk = (parts: DeskParts): GitDesk => async (call) => {
  const decision = await decide(call, parts);
  if (typeof decision === "object" && "refusal" in decision) parts.onRefusal(decision.refusal);
  return decision;
};

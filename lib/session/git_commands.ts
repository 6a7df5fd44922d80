import { relative } from "node:path";
import { review } from "../agent/mod.ts";
import { hashOf, invalid, listed, TerraError, unifiedDiff } from "../base/mod.ts";
import { type FileChange, readFile, type UndoReport } from "../workspace/mod.ts";
import type { Project } from "./project.ts";
import type { Session } from "./session.ts";

const LONGEST_DIFF = 40_000;
const COMMIT_WRITER =
  "Write the commit message for this diff: an imperative subject of at most 72 characters, then, only if it " +
  "helps, a short body that says why. Reply with the message alone.";

const asText = (files: FileChange[]) =>
  files.map(({ path, change, diff }) => `${path} (${change})\n${diff}`).join("\n\n").slice(0, LONGEST_DIFF);

/** The uncommitted files, without Terra's own and the hidden ones. */
function uncommitted({ git, policy }: Project): string[] {
  const status = git.top ? git.status() : undefined;
  if (!status) throw invalid("This needs a git repository. /undo and /diff work without one.");
  return [...new Set(status.map(({ path }) => relative(policy.workspace, path)))].filter((path) =>
    (policy.guardOf(path) ?? "protected") === "protected"
  );
}

const committed = ({ git }: Project, path: string) => git.bytes(["cat-file", "blob", `HEAD:./${path}`]);

function againstHead(project: Project, path: string): FileChange {
  const { real, type } = project.policy.describe(path, project.policy.workspace, false);
  const [before, after] = [committed(project, path), type === "file" ? readFile(real) : undefined];
  return {
    path,
    change: !before ? "created" : type === "missing" ? "deleted" : "modified",
    diff: type === "file" || type === "missing" ? unifiedDiff(before, after) : "",
  };
}

interface CommitDraft {
  files: FileChange[];
  message: string;
  warnings: string[];
}

export async function draftCommit(session: Session, given: string, signal: AbortSignal): Promise<CommitDraft> {
  const { project, executor } = session.wiring;
  const dirty = new Set(uncommitted(project));
  const changes = executor.parts.checkpoints.changedInSession().filter(({ path }) => dirty.has(path));
  if (changes.length === 0) throw invalid("The agent has no uncommitted changes in this session.");
  const files = changes.map(({ path }) => againstHead(project, path));
  const own = new Set(
    executor.parts.checkpoints.store.changes("session = ?", session.log.id).map(({ after }) => after.slice(-64)),
  );
  const mixed = changes.filter(({ path, before, after }) => {
    const [head, now] = [
      committed(project, path),
      after.startsWith("file:") ? readFile(project.tree.absolute(path)) : undefined,
    ];
    const startedClean = before === "" || (head && (before.endsWith(hashOf(head)) || own.has(hashOf(head))));
    return !startedClean || (now && !after.endsWith(hashOf(now)));
  });
  const written = given || await session.model.askAside(COMMIT_WRITER, asText(files), signal).catch(() => "");
  signal.throwIfAborted();
  const warnings = [
    !session.isVerified() && "Unverified: no check has passed on the files as they are now.",
    mixed.length > 0 && `These also hold changes of yours: ${listed(mixed.map(({ path }) => path))}.`,
    !written.trim() && "The model wrote no message. To give your own: /commit MESSAGE",
  ].filter((warning) => warning !== false);
  return {
    files,
    warnings,
    message: written.trim().replace(/^```\w*\n|\n```$/g, "") || `Update ${listed(files.map(({ path }) => path), 3)}`,
  };
}

/** Commits as the user would, with their hooks and signing. What else they have staged stays staged. */
export function commit({ wiring: { project } }: Session, { files, message }: CommitDraft): string {
  const git = (args: string[]) => {
    const argv = [project.git.program ?? "git", "--literal-pathspecs", ...args];
    const { success, stdout, stderr } = Bun.spawnSync(argv, {
      cwd: project.places.workspace,
      env: process.env,
      stdin: "ignore",
    });
    if (!success) {
      throw new TerraError(`git ${args[0]} failed, so nothing was committed:\n${`${stdout}${stderr}`.trim()}`);
    }
    return `${stdout}${stderr}`.trim();
  };
  const created = files.filter(({ change }) => change === "created").map(({ path }) => path);
  if (created.length > 0) git(["add", "--intent-to-add", "--", ...created]);
  return git(["commit", "--only", "--message", message, "--", ...files.map(({ path }) => path)]);
}

/** What `/discard` would revert, and the act itself. */
export function planDiscard(session: Session): { paths: string[]; run(): Promise<UndoReport> } {
  const { project } = session.wiring;
  const paths = uncommitted(project);
  return {
    paths,
    async run() {
      const targets = paths.map((path) => {
        const mode = parseInt(project.git.run(["--literal-pathspecs", "ls-tree", "HEAD", "--", path]) ?? "", 8);
        // With git's line-end conversion, as a checkout would write it.
        const content = mode
          ? project.git.bytes(["cat-file", mode === 0o120000 ? "blob" : "--filters", `HEAD:./${path}`])
          : undefined;
        if (mode && !content) throw new TerraError(`git cannot give the committed ${path}, so nothing was discarded.`);
        return { path, content, mode };
      });
      const report = await session.history.discard(targets);
      project.git.run(["--literal-pathspecs", "reset", "--quiet", "--", ...paths]);
      return report;
    },
  };
}

/** Gives the session's changes, or else all that is uncommitted, to a monitor that has seen none of the work. */
export async function reviewChanges(session: Session, signal: AbortSignal): Promise<string> {
  const { project, executor } = session.wiring;
  const own = session.history.describe(executor.parts.checkpoints.changedInSession());
  const files = own.length > 0 || !project.git.top
    ? own
    : uncommitted(project).map((path) => againstHead(project, path));
  if (files.length === 0) throw invalid("There are no changes to review.");
  const question = `The user asked:\n${session.userWords()}\n\nTry to find this change wrong:\n${asText(files)}`;
  const { approve, reason, unfinished } = await review(session.team, executor.parts.masker.mask(question), signal);
  const verdict = `The review ${approve ? "found no fault" : unfinished ? "did not finish" : "objects"}: ${reason}`;
  session.log.note(verdict);
  return verdict;
}

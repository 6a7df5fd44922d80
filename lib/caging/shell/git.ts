import { resolve } from "node:path";
import { type GitRisk, type ProgramCall, targets, texts } from "./effects.ts";
import { type Options, parseOptions } from "./options.ts";

const words = (text: string) => new Set(text.split(" "));
const READS = words(
  "status log diff show blame grep ls-files ls-tree rev-parse rev-list cat-file describe shortlog merge-base " +
    "name-rev for-each-ref show-ref check-ignore diff-tree count-objects whatchanged version help",
);
/** The subcommands that plainly change the repository. */
const WRITES = words(
  "add commit stash switch checkout restore reset merge rebase cherry-pick revert branch tag mv rm apply am " +
    "fetch pull update-index update-ref notes gc prune reflog",
);
const FETCHES = words("fetch pull push clone ls-remote");
/** The options that take a value. A letter means something else in each subcommand. */
const VALUED = new Map([
  ["branch", "sort format"],
  ["checkout", "b B orphan"],
  ["clean", "e exclude"],
  ["commit", "m message c C F"],
  ["grep", "e"],
  ["merge", "m message F s X"],
  ["pull", "s X"],
  ["rebase", "onto exec s X"],
  ["restore", "s source"],
  ["stash", "m message"],
  ["switch", "c C create force-create orphan"],
  ["tag", "m message F"],
  ["update-ref", "m"],
  ["worktree", "b B"],
]);

/** Subcommands that only list when they get no operand, or one of these. */
const LISTING: Record<string, (options: Options) => boolean> = {
  branch: ({ operands, has }) =>
    (operands.length === 0 && !has("u", "set-upstream-to", "unset-upstream")) ||
    has("l", "list", "contains", "merged", "no-merged"),
  tag: ({ operands, has }) => operands.length === 0 || has("l", "list", "contains"),
  stash: ({ operands }) => ["list", "show"].includes(operands[0]?.text ?? ""),
  remote: ({ operands }) => ["get-url", undefined].includes(operands[0]?.text),
  reflog: ({ operands }) => !["expire", "delete", "drop"].includes(operands[0]?.text ?? ""),
  config: ({ operands, has }) =>
    !has("unset", "unset-all", "e", "edit") && (operands.length < 2 || has("get")),
  clean: ({ has }) => has("n", "dry-run"),
};

export const onlyLists = (subcommand: string, options: Options): boolean =>
  Object.hasOwn(LISTING, subcommand) && LISTING[subcommand]?.(options) === true;

export function describeGit({ args, cwd: start, command }: ProgramCall): void {
  const global = parseOptions(
    args,
    ["C", "c", "git-dir", "work-tree", "namespace", "config-env"],
    true,
  );
  const [{ text: subcommand } = { text: "" }, ...rest] = global.operands;
  const cwd = resolve(start, ...texts(global.values("C")));
  const options = parseOptions(rest, VALUED.get(subcommand)?.split(" ") ?? []);
  const runsOtherCode = global.has("git-dir", "work-tree", "exec-path", "config-env") ||
    texts(global.values("c")).some((setting) =>
      !/^(user\.|color\.|commit\.gpgsign=)/i.test(setting)
    ) ||
    options.has("exec", "upload-pack") || (subcommand === "rebase" && options.has("x"));
  command.words = ["git", subcommand, ...texts(rest)];
  command.name = `git ${subcommand}`.trim();
  command.readOnly = !runsOtherCode && !options.has("output", "O", "open-files-in-pager") &&
    (READS.has(subcommand) || subcommand === "" ||
      onlyLists(subcommand, options));
  command.writesGit = !runsOtherCode && !command.readOnly && WRITES.has(subcommand);
  const local = options.operands.some(({ text }) => /^(\.{0,2}\/|file:)/.test(text));
  command.needsNetwork = FETCHES.has(subcommand) && !local;
  if (subcommand === "rm" && !options.has("cached")) {
    command.removes.push(...targets(options.operands, cwd, { recursive: options.has("r") }));
  }
  if (!command.readOnly) command.gitRisks.push(...risksOf(subcommand, options, texts(rest), cwd));
}

function* risksOf(
  subcommand: string,
  options: Options,
  args: string[],
  cwd: string,
): Generator<GitRisk> {
  const { has, value, beforeDashes } = options;
  const operands = options.operands.map(({ text, unknown }) => unknown ? "." : text);
  const [first, second] = operands;
  const everything: GitRisk = { kind: "discard", cwd, paths: [":/"] };
  switch (subcommand) {
    case "checkout":
    case "switch": {
      const replaced = value("B", "C", "force-create");
      if (replaced) {
        yield { kind: "move-ref", cwd, ref: `refs/heads/${replaced.text}`, to: first ?? "HEAD" };
      }
      // Without `--`, an operand may be a branch or a path. As a path, a branch's name matches
      // nothing.
      const paths = beforeDashes < 0 ? operands : operands.slice(beforeDashes);
      if (has("f", "force", "discard-changes") && beforeDashes < 0) yield everything;
      else if (subcommand === "checkout" && paths.length > 0) yield { kind: "discard", cwd, paths };
      return;
    }
    case "restore":
      if (!has("S", "staged") || has("W", "worktree")) {
        yield { kind: "discard", cwd, paths: operands };
      }
      return;
    case "rm":
      if (has("f", "force") && !has("cached")) yield { kind: "discard", cwd, paths: operands };
      return;
    case "reset":
      if (has("hard", "merge")) yield everything;
      if (first && operands.length === 1 && beforeDashes < 0) {
        yield { kind: "move-ref", cwd, ref: "HEAD", to: first };
      }
      return;
    case "checkout-index":
    case "read-tree":
      if (has("f", "force", "u")) yield everything;
      return;
    case "clean":
      yield { kind: "clean", cwd, args };
      return;
    case "stash":
      if (first === "drop") yield { kind: "drop-stash", cwd, stash: second ?? "stash@{0}" };
      if (has("a", "all")) {
        yield {
          kind: "rewrite",
          cwd,
          what: "the ignored files, which it takes out of the workspace",
        };
      }
      if (first === "clear") yield { kind: "drop-stash", cwd };
      return;
    case "branch":
      if (has("D") || (has("d", "delete") && has("f", "force"))) {
        for (const name of operands) yield { kind: "move-ref", cwd, ref: `refs/heads/${name}` };
      } else if (has("M") && first) {
        yield {
          kind: "move-ref",
          cwd,
          ref: `refs/heads/${second ?? first}`,
          to: second ? first : "HEAD",
        };
      } else if (has("f", "force")) {
        yield { kind: "move-ref", cwd, ref: `refs/heads/${first}`, to: second ?? "HEAD" };
      }
      return;
    case "tag":
      if (has("f", "force") && first) {
        yield { kind: "move-ref", cwd, ref: `refs/tags/${first}`, to: second ?? "HEAD" };
      }
      if (has("d", "delete")) {
        for (const name of operands) {
          yield { kind: "move-ref", cwd, ref: `refs/tags/${name}` };
        }
      }
      return;
    case "fetch":
    case "pull":
      for (
        const [, plus, branch = ""] of operands.map((spec) =>
          /^(\+?)[^:]*:(?!refs\/remotes\/|\/\/)(.+)/.exec(spec) ?? []
        )
      ) {
        if (branch.includes("*") && (plus || has("f", "force", "p", "prune"))) {
          yield { kind: "rewrite", cwd, what: branch };
        } else if (branch && (plus || has("f", "force"))) {
          yield { kind: "move-ref", cwd, ref: branch };
        }
      }
      return;
    case "worktree": {
      const replaced = value("B");
      if (replaced) {
        yield {
          kind: "move-ref",
          cwd,
          ref: `refs/heads/${replaced.text}`,
          to: operands[2] ?? "HEAD",
        };
      }
      return;
    }
    case "update-ref":
      if (first) yield { kind: "move-ref", cwd, ref: first, to: has("d") ? undefined : second };
      return;
    case "rebase":
      if (!has("continue", "abort", "skip", "quit")) {
        yield { kind: "rewrite", cwd, what: "this branch's commits" };
      }
      return;
    case "commit":
      if (has("amend")) yield { kind: "rewrite", cwd, what: "the last commit" };
      return;
    case "gc":
    case "prune":
    case "reflog":
      if (subcommand !== "gc" || has("prune")) {
        yield { kind: "rewrite", cwd, what: "git's record of lost commits" };
      }
      return;
    case "filter-branch":
    case "filter-repo":
      yield { kind: "rewrite", cwd, what: "the whole history" };
      return;
    case "push":
      if (
        has("f", "force", "force-with-lease", "d", "delete", "mirror") ||
        operands.some((ref) => /^[+:]/.test(ref))
      ) {
        yield { kind: "rewrite", cwd, what: "history on the remote" };
      }
  }
}

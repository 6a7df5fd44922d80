import { texts } from "./effects.ts";
import { onlyLists } from "./git.ts";
import { parseOptions } from "./options.ts";

const words = (text: string) => new Set(text.split(" "));

/**
 * What Terra runs with `.git` writable. None of these writes a file that its arguments name,
 * outside the working tree.
 */
const PRIVILEGED = words(
  "add commit stash switch checkout restore reset merge rebase cherry-pick revert branch tag mv rm apply am fetch pull push " +
    "update-index update-ref symbolic-ref notes gc prune reflog bisect worktree submodule remote config sparse-checkout " +
    "write-tree commit-tree read-tree hash-object mktree pack-refs rerere lfs",
);
/** The second words for which a subcommand is left to the command's own rights. */
const UNPRIVILEGED: Record<string, RegExp> = {
  submodule: /^(foreach|status|summary|)$/,
  worktree: /^list$/,
  remote: /^show$/,
  lfs: /^(?!(pull|fetch|checkout|push|track|post-\w+|pre-push)$)/,
};
/** Options that run a program, or write where they are told to. */
const DANGEROUS: Record<string, string[]> = {
  "rebase": ["exec"],
  "fetch": ["upload-pack"],
  "pull": ["upload-pack"],
  "push": ["exec", "receive-pack"],
  "apply": ["unsafe-paths", "build-fake-ancestor"],
  "read-tree": ["index-output"],
  "cherry-pick": ["output"],
  "revert": ["output"],
};
/** Settings that name no program and no path. */
const HARMLESS_SETTING = new RegExp(
  `^(${
    [
      String
        .raw`(user|author|committer)\.(name|email)|(color|advice|status|log)\..+|init\.defaultbranch|safe\.directory|gc\.auto`,
      String
        .raw`core\.(autocrlf|safecrlf|eol|filemode|quotepath|ignorecase|sparsecheckout\w*|bare|logallrefupdates)`,
      String
        .raw`merge\.(ff|conflictstyle)|pull\.(rebase|ff)|rebase\.auto\w+|rerere\.enabled|push\.(default|autosetupremote)`,
      String
        .raw`branch\..+\.(remote|pushremote|merge|rebase|description)|remote\..+\.(fetch|tagopt|prune)|fetch\.prune`,
      String
        .raw`submodule\.(recurse|.+\.(active|branch))|protocol\.file\.allow|lfs\.(repositoryformatversion|http.*\.(access|locksverify))`,
      String.raw`(commit|tag)\.gpgsign|extensions\.worktreeconfig|index\.sparse`,
    ].join("|")
  })$`,
  "i",
);
const NO_EDITOR = /^(|true|:|cat|(\/usr)?\/bin\/true)$/;
const EDITOR_SETTING = /^(core|sequence)\.editor$/i;

/**
 * Whether a setting may be given for one call, or be saved. An address may name no helper program.
 */
export const isHarmlessSetting = (key: string, value: string): boolean =>
  HARMLESS_SETTING.test(key) ||
  (/^(remote|submodule)\..+\.(push)?url$/i.test(key) && !/::|^-/.test(value));

export interface GitLine {
  /** Each `-C`, in order. */
  folders: string[];
  /** Each `-c`. */
  settings: [key: string, value: string][];
  /** The other options before the subcommand. */
  options: string[];
  subcommand: string;
  rest: string[];
}

export function parseGitLine(args: readonly string[]): GitLine {
  const line: GitLine = { folders: [], settings: [], options: [], subcommand: "", rest: [...args] };
  for (let word = line.rest.shift(); word !== undefined; word = line.rest.shift()) {
    if (!word.startsWith("-")) return { ...line, subcommand: word };
    if (word === "-C") line.folders.push(line.rest.shift() ?? "");
    else if (word === "-c") {
      const [key = "", ...value] = (line.rest.shift() ?? "").split("=");
      line.settings.push([key, value.length > 0 ? value.join("=") : "true"]);
    } else line.options.push(word);
  }
  return line;
}

export const operandsOf = ({ rest }: GitLine, valued: string[] = []): string[] =>
  texts(parseOptions(rest.map((text) => ({ text })), valued).operands);

/** Whether it needs to write the repository, and is of a kind that Terra runs so. */
export function needsPrivilege(line: GitLine): boolean {
  const { subcommand, rest, options } = line;
  const [first = ""] = operandsOf(line);
  if (
    !PRIVILEGED.has(subcommand) || UNPRIVILEGED[subcommand]?.test(first) || rest.includes("--help")
  ) return false;
  if (options.some((option) => !/^(--no-pager|-P|--(literal|no-optional)-\w+)$/.test(option))) {
    return false;
  }
  if (
    subcommand === "config" &&
    rest.some((word) => /^(-f|--(file|global|system|blob|get|list))/.test(word))
  ) {
    return false;
  }
  return !onlyLists(subcommand, parseOptions(rest.map((text) => ({ text })), ["sort", "format"]));
}

function faultOfConfig(line: GitLine): string | undefined {
  const operands = operandsOf(line, ["type"]);
  const [key = "", value = ""] = operands.slice(/^(un)?set$/.test(operands[0] ?? "") ? 1 : 0);
  const isPlain = line.rest.every((word) => !/^(-\w*[ef]|--(ed|fi|gl|sy|re[nm]))/.test(word));
  return isPlain && isHarmlessSetting(key, value) && !/gpgsign$|^core\.bare$/i.test(key)
    ? undefined
    : `change the setting ${key}`;
}

/** What it would do that Terra does not do with `.git` writable. */
export function faultOfGitLine(line: GitLine, env: Record<string, string>): string | undefined {
  const { subcommand, rest, settings } = line;
  const before = rest.slice(0, rest.includes("--") ? rest.indexOf("--") : undefined);
  const option = before.find((word) => {
    const [, name] = /^--([\w-]+)/.exec(word) ?? [];
    return name
      ? DANGEROUS[subcommand]?.some((full) => full.startsWith(name))
      : subcommand === "rebase" && /^-\w*x/.test(word);
  });
  if (option) return `use ${option}`;
  const editors = [
    env.GIT_EDITOR,
    env.GIT_SEQUENCE_EDITOR,
    ...settings.filter(([key]) => EDITOR_SETTING.test(key)).map(([, value]) => value),
  ];
  if (editors.some((editor) => !NO_EDITOR.test(editor ?? ""))) return "run an editor";
  const skipsHooks = ([key, value]: [string, string]) =>
    /^core\.hookspath$/i.test(key) && value === "/dev/null";
  const [setting] =
    settings.find((one) =>
      !isHarmlessSetting(...one) && !EDITOR_SETTING.test(one[0]) && !skipsHooks(one)
    ) ?? [];
  if (setting !== undefined) return `set ${setting}`;
  if (subcommand === "config") return faultOfConfig(line);
  if (subcommand === "bisect" && /^(run|replay|visualize|view)$/.test(rest[0] ?? "")) {
    return "run another program";
  }
  if (subcommand === "update-ref" && before.some((word) => word.startsWith("--st"))) {
    return "move refs that Terra cannot see";
  }
  if (subcommand === "remote" && rest.some((word) => /::|^--mi/.test(word))) {
    return "add a remote that runs a program, or is a mirror";
  }
  return undefined;
}

/** A loop that feeds a script its lines must not lose them to git. */
export function readsInput(line: GitLine): boolean {
  const { subcommand, rest } = line;
  // To these, a dash is the branch before this one.
  const dashIsInput = !/^(switch|checkout|merge|rebase|cherry-pick)$/.test(subcommand);
  if (dashIsInput && rest.includes("-")) return true;
  if (rest.some((word) => /^(-F-|--\w[\w-]*=-|--stdin\S*|--index-info|--patch|-p)$/.test(word))) {
    return true;
  }
  if (subcommand === "commit-tree") return !rest.includes("-m");
  return subcommand === "mktree" ||
    (/^(am|apply)$/.test(subcommand) && operandsOf(line).length === 0) ||
    rest[0] === "pre-push";
}

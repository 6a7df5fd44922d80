import { readFileSync } from "node:fs";
import { stat, writeAtomic } from "../../base/mod.ts";
import { isHarmlessSetting } from "../../caging/mod.ts";
import { entriesIn, type Git, type GitSettings, isPlainLfs } from "../../git/mod.ts";

/** Settings that name a program, with what git appends to it or fills in. */
const PROGRAM_SETTING =
  /^(filter\..+\.(clean|smudge|process)|merge\..+\.driver|diff\.(external|.+\.(textconv|command))|interactive\.difffilter|hook\..+\.command|trailer\..+\.(cmd|command))$/;
const PLACEHOLDERS: Record<string, string> = {
  f: "$1",
  O: "$1",
  A: "$2",
  B: "$3",
  L: "$4",
  P: "$5",
};

/**
 * Other ways for git to start a program, closed. It cannot read the user's credentials here anyway.
 */
export const CLOSED_SETTINGS = [
  "core.fsmonitor=false",
  "core.sshCommand=ssh",
  "core.askPass=",
  "credential.helper=",
  "protocol.ext.allow=never",
  "gc.auto=0",
  "maintenance.auto=false",
];

export const settingsAt = (git: Git, cwd: string): GitSettings =>
  new Map(entriesIn(git.ask(["config", "-z", "--list"], cwd)));

export const isOn = (value = ""): boolean => /^(true|yes|on|1)$/i.test(value);

/** Each as a script that takes its arguments in order. Git LFS itself is trusted as git is. */
export function programsIn(settings: GitSettings): Map<string, string> {
  const named = [...settings].filter(([key, value]) =>
    PROGRAM_SETTING.test(key) && value && !isPlainLfs(value)
  );
  return new Map(named.map(([key, value]) => {
    const hasPlaceholders = /^(filter|merge)\./.test(key);
    return [
      key,
      hasPlaceholders
        ? value.replace(/%([fOABLP])/g, (_, letter) => `"${PLACEHOLDERS[letter]}"`)
        : `${value} "$@"`,
    ];
  }));
}

/**
 * Notes the repository's own settings. What it returns puts them back if a harmful one has changed,
 * and names it.
 */
export function guardSettings(git: Git, file: string): () => string | undefined {
  const linesOf = (content: Buffer) => {
    const listing = git.askBytes(["config", "-z", "--list", "--file", "-"], undefined, {
      input: content.toString(),
    });
    return new Set(entriesIn(listing?.toString()).map((entry) => entry.join("\n")));
  };
  const before = readFileSync(file);
  return () => {
    const after = stat(file) ? readFileSync(file) : Buffer.alloc(0);
    if (after.equals(before)) return undefined;
    const [harmful] =
      [...linesOf(after).difference(linesOf(before))].map((entry) => entry.split("\n"))
        .find(([key = "", value = ""]) => !isHarmlessSetting(key, value)) ?? [];
    if (harmful) writeAtomic(file, before, 0o644);
    return harmful;
  };
}

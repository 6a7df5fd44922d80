import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { stat, writeAtomic } from "../base/mod.ts";
import { realPath } from "../config/mod.ts";
import type { Git } from "../git/mod.ts";

/** Of the user's settings, what a checkout's own git should go by. */
const COPIED_SETTINGS =
  /^(user\.(name|email)|core\.(autocrlf|eol|filemode|symlinks|ignorecase)|extensions\.objectformat|filter\.lfs\.\w+)$/;

export const objectsOf = (git: Git): string =>
  realPath("objects", git.folders.at(-1) ?? git.workspace).real;

function configText(listing: string): string {
  const lines = listing.split("\0").flatMap((entry) => {
    const [key = "", value] = entry.split("\n");
    const cut = key.lastIndexOf(".");
    const isCopied = value && COPIED_SETTINGS.test(key);
    return isCopied
      ? `[${key.slice(0, cut)}]\n${key.slice(cut + 1)} = ${JSON.stringify(value)}`
      : [];
  });
  return ["[core]\nrepositoryformatversion = 1\nbare = false", ...lines, ""].join("\n");
}

/**
 * Gives the files at `top` a `.git` of their own, so that the user's refs and stash are out of
 * reach. It only borrows the `objects`.
 */
export async function makeGitFolder(
  git: Git,
  top: string,
  { commit, branch, objects }: Record<"commit" | "branch" | "objects", string>,
): Promise<void> {
  const kinds = ["refs/heads", "refs/tags", "refs/remotes"];
  const [refs, settings] = await Promise.all([
    git.text(["for-each-ref", "--format=%(objectname) %(refname)", ...kinds]),
    git.text(["config", "--local", "-z", "--list"]),
  ]);
  const usersRefs = refs.split("\n").filter((line) =>
    line && !/ refs\/heads\/terra[/-][\da-f]{8}/.test(line)
  );
  const shallow = join(objectsOf(git), "../shallow");
  const files = {
    "HEAD": `ref: refs/heads/${branch}\n`,
    "config": configText(settings),
    "packed-refs": usersRefs.map((line) => `${line}\n`).join(""),
    [`refs/heads/${branch}`]: `${commit}\n`,
    "objects/info/alternates": `${objects}\n`,
    ...stat(shallow) && { shallow: readFileSync(shallow, "utf8") },
  };
  for (const [name, text] of Object.entries(files)) {
    writeAtomic(join(top, ".git", name), text, 0o644);
  }
  mkdirSync(join(top, ".git/hooks"));
}

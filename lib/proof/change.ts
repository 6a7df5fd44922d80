import { count, hashOf, invalid, stat } from "../base/mod.ts";
import type { Checkout } from "../checkout/mod.ts";
import type { SessionLog } from "../log/mod.ts";
import { type Change, kindOf, touchesFile, Undo } from "../undo/mod.ts";
import {
  type ChangedFile,
  LITTER,
  type Project,
  sameVersion,
  type Version,
} from "../workspace/mod.ts";

const MOST_FILES = 20_000;

/** The difference between the old tree and the one that would be delivered. */
export interface ProposedChange {
  files: ChangedFile[];
  /** Changed, and too large to be shown as they were. */
  oversized: string[];
  newFolders: string[];
  /** The author's own edits that a commit would not have. */
  undelivered: string[];
  /** The same for as long as the old tree is. */
  oldTree: string;
  /** Why the old tree cannot be made as it was. */
  obstacle?: string;
}

/** Reads the change as it is now. */
export type ChangeSource = () => Promise<ProposedChange>;

export const textIn = (version: Version | undefined): string | undefined =>
  version?.content.toString();

export const pathsOf = ({ files, oversized }: ProposedChange): string[] =>
  [...files.map(({ path }) => path), ...oversized].sort();

export function checkSize(files: number): void {
  if (files <= MOST_FILES) return;
  throw invalid(
    `The change has ${
      count(files, "file")
    }, and the limit is 20,000. Add the generated ones to .gitignore.`,
  );
}

/** Of `paths`, those that git would leave out of a commit of everything. */
async function leftOut({ git, tree, places }: Project, paths: string[]): Promise<Set<string>> {
  if (!git.top || paths.length === 0) return new Set();
  const own = paths.filter((path) => !tree.repositoryAround(path));
  const { stdout } = await git.run(["check-ignore", "-z", "--stdin"], { input: own.join("\0") });
  const isCommittedInside = (path: string, inner: string) =>
    !places.isolation && git.tracked.has(inner) &&
    git.ask(
        ["status", "--porcelain", "--ignored", "--", path.slice(inner.length + 1)],
        tree.absolute(inner),
      ) === "";
  const foreign = paths.filter((path) => {
    const inner = tree.repositoryAround(path);
    return inner && !isCommittedInside(path, inner);
  });
  return new Set([...stdout.toString().split("\0").filter(Boolean), ...foreign]);
}

/** The agent's changes in this session, without the user's. */
export const sessionChange = (checkout: Checkout, log: SessionLog): ChangeSource => async () => {
  const { checkpoints, tree } = checkout;
  const states = await checkpoints.files();
  const reversal = new Undo(checkpoints).withoutSession();
  checkSize(reversal.length);
  const changed = reversal.filter(touchesFile);
  const outside = await leftOut(checkout, [
    ...new Set([...changed.map(({ path }) => path), ...log.state.outside]),
  ]);
  const delivered = changed.filter(({ path }) => !outside.has(path));
  const isOversized = ({ before, after }: Change) =>
    kindOf(before) === "opaque" || kindOf(after) === "opaque";
  const files = delivered.filter((change) => !isOversized(change))
    .map(({ path, before, after }) => ({
      path,
      old: checkpoints.versionOf(after),
      now: checkpoints.versionOf(before),
    }));

  const differs = new Set(changed.map(({ path }) => path));
  const isOwnEdit = (path: string) =>
    log.state.outside.has(path)
      ? differs.has(path) || (stat(tree.absolute(path)) && !checkpoints.everChanged(path))
      // The project ignores what its commands leave behind. Anything else was meant to be kept.
      : !LITTER.test(path) && !tree.isIgnored(path);
  for (const { path, after } of changed) states.set(path, outside.has(path) ? "" : after);
  const oldStates = [...states].filter(([, state]) => state).map((entry) => entry.join("\0"));
  return {
    files: files.filter(({ old, now }) => !sameVersion(old, now)),
    oversized: delivered.filter(isOversized).map(({ path }) => path),
    newFolders: reversal.filter(({ before, after }) =>
      kindOf(before) === "folder" && kindOf(after) !== "folder"
    ).map(({ path }) => path),
    undelivered: [...outside].filter(isOwnEdit).sort(),
    oldTree: hashOf(oldStates.sort().join("\n")),
  };
};

import { type EventBus, invalid, listed, notify } from "../base/mod.ts";
import { differencesFrom } from "../git/mod.ts";
import { inCode, markdownOf, verdictLine } from "../proof/mod.ts";
import type { Verified } from "../verify/mod.ts";
import { type ForgeLink, requireToken } from "./connect.ts";
import type { Forge, ForgeComment, Pull } from "./forge.ts";
import { ForgeError } from "./hosts/api.ts";
import { fitted, PROOF_STATUS } from "./report.ts";
import { markerOf, withMarker } from "./text/markers.ts";
import { Writers } from "./trust.ts";

const MARKER = "verify";

/** A pull request whose files are those of the workspace. */
export interface CheckedOutPull {
  pull: Pull;
  /** Where it left its base. */
  base: string;
  /** The writer who accepts its changed tests. */
  approver: string | undefined;
}

/** The status is about the head commit, so no other files may be judged in its name. */
async function requireFilesOf({ git }: ForgeLink, pull: Pull, baseTip: string): Promise<void> {
  const isHead = git.commitOf("HEAD") === pull.head;
  const isTrialMerge = git.commitOf("HEAD^2") === pull.head &&
    await git.isAncestor("HEAD^1", baseTip);
  if (!isHead && !isTrialMerge) {
    throw invalid(
      `#${pull.number} is at ${
        pull.head.slice(0, 12)
      }, which is not checked out. Run: git fetch origin pull/${pull.number}/head && git checkout FETCH_HEAD`,
    );
  }
  const changed = (await differencesFrom(git, "HEAD")).map(({ path }) => path);
  if (changed.length > 0) {
    throw invalid(
      `The files differ from #${pull.number} in ${
        listed(changed)
      }. Stash or ignore those, or leave out --pr.`,
    );
  }
}

export async function checkedOutPull(
  link: ForgeLink,
  number: number,
  bus: EventBus,
): Promise<CheckedOutPull> {
  const { forge, origin, git } = link;
  const pull = await forge.pull(number);
  const baseTip = await origin.fetch(pull.base);
  if (!baseTip) {
    throw invalid(`#${number} is for the branch ${pull.base}, which origin does not have.`);
  }
  await requireFilesOf(link, pull, baseTip);
  const base = git.ask(["merge-base", "HEAD", baseTip])?.trim();
  if (!base) {
    throw invalid(
      `This clone does not show where #${number} left ${pull.base}. Fetch the rest with: git fetch --unshallow (in GitHub Actions, fetch-depth: 0)`,
    );
  }
  const approver = await new Writers(forge).approverOf(pull).catch((error) => {
    if (!(error instanceof ForgeError)) throw error;
    return void notify(bus, "warn", `No approval counts. ${error.message}`);
  });
  return { pull, base, approver };
}

async function ownComment(forge: Forge, number: number): Promise<ForgeComment | undefined> {
  const marked = (await forge.comments(number)).filter(({ body }) => markerOf(body) === MARKER);
  if (marked.length === 0) return undefined;
  const self = await forge.self();
  // No person can have a name like an app's.
  return marked.find(({ author }) => self ? author === self : author.endsWith("[bot]"));
}

/** Keeps one comment up to date, and sets the status. */
export async function reportOnPull(
  link: ForgeLink,
  { pull, approver }: CheckedOutPull,
  { proof, accepted }: Verified,
): Promise<void> {
  requireToken(link);
  const { forge, masker } = link;
  const report = [
    fitted(masker.mask(markdownOf(proof, pull.base))),
    `This is about ${pull.head.slice(0, 12)}.` +
    (approver ? ` ${inCode(approver)} approved that commit, which accepts its changed tests.` : ""),
  ];
  if (proof.verdict === "needs_review" && !approver) {
    report.push(
      "A writer other than the author accepts the changed tests by approving that commit.",
    );
  }
  const body = withMarker(MARKER, report.join("\n\n"));
  const comment = await ownComment(forge, pull.number) ?? await forge.addComment(pull.number, body);
  if (comment.body !== body) await forge.editComment(comment.id, body);
  await forge.setStatus(pull.head, {
    name: PROOF_STATUS,
    state: accepted ? "success" : "failure",
    description: masker.mask(verdictLine(proof)),
    url: comment.url,
  });
}

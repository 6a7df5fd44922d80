import { describeReview, reviewChange } from "../../agent/mod.ts";
import { changesAsText, invalid } from "../../base/mod.ts";
import { againstHead, uncommitted } from "../../checkout/mod.ts";
import { lastUserWords } from "../../log/mod.ts";
import type { SlashCommand } from "./command.ts";

/**
 * Gives the session's changes, or else all that is uncommitted, to a monitor that has seen none of
 * the work.
 */
export const reviewCommand: SlashCommand = {
  name: "review",
  help: "have a monitor look for faults",
  async run({ checkout, history, team, executor, masker, log }, { signal }) {
    const own = history.sessionDiff();
    const files = own.length > 0 || !checkout.git.top
      ? own
      : uncommitted(checkout).map((path) => againstHead(checkout, path));
    if (files.length === 0) throw invalid("There are no changes to review.");
    const diff = masker.mask(changesAsText(files));
    const verdict = describeReview(
      await reviewChange(team, executor, lastUserWords(log.state), diff, signal),
    );
    log.note(verdict);
    return verdict;
  },
};

import type { Model } from "../../agent/mod.ts";
import { changesAsText, clip, type FileChange, invalid, listed } from "../../base/mod.ts";
import { againstHead, mixedWithUsers, uncommitted } from "../../checkout/mod.ts";
import { commitConfined } from "../../executor/mod.ts";
import { signLastCommit } from "../../git/mod.ts";
import { isPass, type Proof } from "../../log/mod.ts";
import { summaryOfProof } from "../../proof/mod.ts";
import { fingerprintOf, type Workspace } from "../../workspace/mod.ts";
import { type Frontend, yesOrNo } from "../frontend.ts";
import { type SlashCommand, unquoted } from "./command.ts";

const COMMIT_WRITER =
  "Write the commit message for this diff: an imperative subject of at most 72 characters, then, only if it " +
  "helps, a short body that says why. Reply with the message alone.";

async function writeMessage(
  model: Model,
  files: FileChange[],
  signal: AbortSignal,
): Promise<string> {
  const written = await model.askAside(COMMIT_WRITER, changesAsText(files), signal).catch(() => "");
  signal.throwIfAborted();
  return written.trim().replace(/^```\w*\n|\n```$/g, "");
}

/** How the tree that this commit makes differs from the one that passed. */
function differencesFromProved(
  proof: Proof,
  committing: string[],
  dirty: Set<string>,
  { tree }: Workspace,
): string[] {
  const stamps = tree.stamps();
  const isStale = proof.fingerprint !== fingerprintOf(stamps);
  const since = [...stamps].filter(([, time = 0]) => time >= (proof.at ?? 0)).map(([path]) => path);
  const leftOut = [...dirty.difference(new Set(committing))];
  return [
    isStale &&
    `! This is not the tree that passed. Changed since: ${listed(since) || "a file was removed"}.`,
    leftOut.length > 0 &&
    `! The tree that passed also had your uncommitted ${
      listed(leftOut)
    }, which this commit leaves out.`,
  ].filter((line) => line !== false);
}

/** The message as the user accepts it, perhaps after editing it. */
async function agreedMessage(
  draft: string,
  question: string,
  frontend: Frontend,
): Promise<string | undefined> {
  const asksToEdit = (line: string) =>
    Boolean(frontend.interactive) && /^e(dit)?$/i.test(line.trim());
  const fits = (line: string) => !line.trim() || asksToEdit(line) || Boolean(yesOrNo(line));
  const say = (text: string) => frontend.show({ kind: "text", text });
  if (frontend.interactive) await say("Answer e to edit the message.");
  for (let message = draft;;) {
    const answer = await frontend.ask(`${question} [y/n] `, fits) ?? "";
    if (!asksToEdit(answer)) return yesOrNo(answer)?.kind === "yes" ? message : undefined;
    const edited = frontend.edit?.(message)?.trim();
    message = edited || message;
    await say(edited ? `\n${edited}\n` : "The editor gave no message, so it is as before.");
  }
}

export const commitCommand: SlashCommand = {
  name: "commit",
  aliases: ["c"],
  argument: "[MESSAGE]",
  help: "commit the agent's changes",
  local: true,
  async run(
    { checkout, agent, turns, log, executor, masker, yes },
    { args, signal, frontend, confirm },
  ) {
    const dirty = new Set(uncommitted(checkout));
    const changes = checkout.checkpoints.changedInSession().filter(({ path }) => dirty.has(path));
    const unsure = checkout.checkpoints.unattributedInSession()
      .filter(({ path }) => dirty.has(path) && !changes.some((change) => change.path === path));
    const question = `Also commit ${
      listed(unsure.map(({ path }) => path))
    }, which may be your own change?`;
    if (unsure.length > 0 && await confirm(question, true)) changes.push(...unsure);
    if (changes.length === 0) {
      throw invalid("The agent has no uncommitted changes in this session.");
    }
    const files = changes.map(({ path }) => againstHead(checkout, path));
    const paths = files.map(({ path }) => path);
    const leaking = files.filter(({ diff }) =>
      masker.findsKnownIn(diff.match(/^\+.*/gm)?.join("\n") ?? "")
    );
    if (leaking.length > 0) {
      throw invalid(
        `${
          listed(leaking.map(({ path }) => path))
        } would bring one of your secrets into history. Take it out.`,
      );
    }
    const mixed = mixedWithUsers(checkout, changes);
    const written = masker.mask(unquoted(args).trim()) ||
      await writeMessage(agent.model, files, signal);
    const draft = written || `Update ${listed(paths, 3)}`;
    const last = log.state.lastProof?.proof;
    const proof = paths.some((path) => last?.changed.includes(path)) ? last : undefined;
    const refused = proof && !isPass(proof.verdict);
    const warnings = [
      refused && `! This change's last verdict was ${summaryOfProof(proof)}`,
      !refused && !turns.verified &&
      "! Unverified: no check has passed on the files as they are now.",
      ...proof && !refused ? differencesFromProved(proof, paths, dirty, checkout) : [],
      mixed.length > 0 && `! These also hold changes of yours: ${listed(mixed)}.`,
      !written && "! The model wrote no message. To give your own: /commit MESSAGE",
    ].filter(Boolean);
    await frontend.show({ kind: "diff", files });
    await frontend.show({
      kind: "text",
      text: ["", draft, "", ...warnings].join("\n").trimEnd(),
    });
    const agreed = yes && !refused
      ? draft
      : await agreedMessage(draft, refused ? "Commit it all the same?" : "Commit?", frontend);
    if (agreed === undefined) return "Nothing was committed.";
    const message = masker.mask(agreed);
    // What else the user has staged stays staged.
    const created = files.filter(({ change }) => change === "created").map(({ path }) => path);
    const said = await commitConfined(executor, checkout.policy.workspace, [
      ...created.length > 0 ? [["add", "--intent-to-add", "--", ...created]] : [],
      ["commit", "--only", "--message", message, "--", ...paths],
    ], signal);
    await signLastCommit(checkout.git);
    log.note(`The user has committed your changes, as "${clip(message, 72)}".`);
    return said;
  },
};

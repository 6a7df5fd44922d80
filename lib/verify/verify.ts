import { type EventBus, type FileChange, invalid, notify, nullBus } from "../base/mod.ts";
import { type Rules, withRulesOf } from "../config/mod.ts";
import { type Base, findBase, textAtCommit } from "../git/mod.ts";
import { type Check, isPass, type ProofOptions } from "../log/mod.ts";
import { resolveEndpoint } from "../model/mod.ts";
import { changeSince, type ShownProof } from "../proof/mod.ts";
import { openWorkplace, proverAlone, type Repository } from "../repository/mod.ts";
import { findPackage, type Project, surveyWorkspace } from "../workspace/mod.ts";

const CONSTITUTION = ".terra/constitution.toml";

export interface VerifyOptions extends ProofOptions {
  bus?: EventBus;
  /** Opens what gives a second opinion. It is called only for a review. */
  openReviewer?(): Promise<ChangeReviewer>;
  /** What the change is measured against. By default, where the branch left the default branch. */
  base?: string;
  signal: AbortSignal;
  /** Is given what stops every process at once. */
  onStart?(kill: () => void): void;
}

interface ChangeReviewer extends AsyncDisposable {
  findFault(asked: string, files: FileChange[], signal: AbortSignal): Promise<string | undefined>;
}

export interface Verified {
  proof: ShownProof;
  base: Base;
  /** With `requireProof`, `unbroken` is not enough. */
  accepted: boolean;
}

function checkFor(
  { places: { cwd, workspace }, constitution: { rules } }: Project,
  given: string | undefined,
  base: Base,
): Check {
  if (given) return { command: given, cwd };
  if (rules.check) return { command: rules.check, cwd: workspace };
  const found = findPackage(cwd, workspace);
  if (found?.testCommand) return { command: found.testCommand, cwd: found.folder };
  throw invalid(
    `There is no check: no test command was found, and ${base.name} sets no rules.check. Give one with --check COMMAND.`,
  );
}

function hasModel({ settings }: Rules): boolean {
  try {
    return Boolean(resolveEndpoint(settings.provider));
  } catch {
    return false;
  }
}

/** The project by the rules from before the change, which therefore cannot loosen its own test. */
function underRulesOf(project: Project, base: Base): Project {
  const earlier = textAtCommit(project.git, base.commit, CONSTITUTION) ?? "";
  const constitution = withRulesOf(project.constitution, earlier, `${base.name}:${CONSTITUTION}`);
  return surveyWorkspace({ ...project, constitution }, project.git);
}

/** Gives anyone's change the verdict that a goal would get. */
export async function verifyChange(
  repository: Repository,
  options: VerifyOptions,
): Promise<Verified> {
  const { bus = nullBus, signal } = options;
  const current = await repository.look();
  const base = findBase(current.git, options.base);
  const project = underRulesOf(current, base);
  const check = checkFor(project, options.check, base);
  const change = changeSince(project, base.commit);
  const { files, oversized } = change();
  const changed = [...files.map(({ path }) => path), ...oversized].sort();
  if (changed.length === 0) {
    throw invalid(
      `There is no change: the files are as in ${base.name}. To judge the last commit, pass --base HEAD~1.`,
    );
  }
  const { review: reviewByRule } = project.constitution.rules;
  const reviews = options.review || (reviewByRule && hasModel(project));
  if (reviewByRule && !reviews) {
    notify(
      bus,
      "warn",
      "rules.review asks for a review, but no model is set up, so there is none.",
    );
  }
  await using reviewer = reviews ? await options.openReviewer?.() : undefined;
  await using workplace = await openWorkplace(repository, project, { bus });
  const { sandbox } = workplace.checkout;
  options.onStart?.(() => sandbox.close());
  for (const notice of project.notices) notify(bus, "warn", notice);
  const state = await sandbox.state();
  if (state.kind === "unavailable") {
    throw invalid(
      `No sandbox can start (${state.reason}), and the check runs the change's code. ${state.remedy}.`,
    );
  }
  const objection = reviewer && ((diffs: FileChange[]) => {
    const messages = project.git.ask(["log", "--format=%B", `${base.commit}..HEAD`, "--"]);
    const asked = messages?.trim().slice(0, 8000) || "(There is no description.)";
    return reviewer.findFault(asked, diffs, signal);
  });
  const request = { check, options, change, words: "", accepted: {}, objection };
  // What the check itself leaves behind is no part of the change.
  const proof = { ...await proverAlone(workplace, bus).prove(request, signal), changed };
  const accepted = options.requireProof ? proof.verdict === "proved" : isPass(proof.verdict);
  return { proof, base, accepted };
}

import { type EventBus, type FileChange, invalid, notify, nullBus } from "../base/mod.ts";
import { type Rules, withRulesOf } from "../config/mod.ts";
import { type Base, findBase, textAtCommit } from "../git/mod.ts";
import { type Gate, type GoalOptions, isEnough } from "../log/mod.ts";
import { resolveEndpoint } from "../model/mod.ts";
import {
  changeSince,
  checksFor,
  describeGate,
  HOW_TO_NAME_A_CHECK,
  pathsOf,
  projectGate,
  type ProofRequest,
  type ProposedChange,
  sealed,
  settleGate,
  type ShownProof,
  textIn,
} from "../proof/mod.ts";
import { maskerFor, openWorkplace, proverAlone, type Repository } from "../repository/mod.ts";
import { type Project, readerOf, surveyWorkspace } from "../workspace/mod.ts";

const CONSTITUTION = ".terra/constitution.toml";

export interface VerifyOptions extends GoalOptions {
  /** For a task's merge: its gate as it was settled, its words, and the files that a person accepted. */
  task?: Pick<ProofRequest, "gate" | "words" | "accepted">;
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

/** It is found in the old files, so that a change cannot take a package's tests out of it. */
function gateOf(project: Project, { files }: ProposedChange, options: VerifyOptions): Gate {
  const readNew = readerOf(project.places.workspace);
  const old = new Map(files.flatMap(({ path, old }) => old ? [[path, textIn(old)]] : []));
  const ofProject = () => {
    const before = projectGate(project, (path) => old.get(path) ?? readNew(path), [...old.keys()]);
    return before.checks.some(({ lint }) => !lint) ? before : projectGate(project);
  };
  return settleGate(project, options, ofProject, options.task?.gate);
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
  const readChange = changeSince(project, base.commit);
  const first = await readChange();
  if (pathsOf(first).length + first.undelivered.length === 0) {
    throw invalid(
      `There is no change: the files are as in ${base.name}. To judge the last commit, pass --base HEAD~1.`,
    );
  }
  const masker = maskerFor(repository, project);
  masker.learnFrom(`${options.check}`);
  const gate = gateOf(project, first, sealed(options, masker));
  if (gate.checks.every(({ lint }) => lint)) {
    throw invalid(
      `There is no check: no test command was found, and ${base.name} sets no rules.check. ${HOW_TO_NAME_A_CHECK}`,
    );
  }
  if (options.base === undefined) {
    notify(bus, "info", `Base: ${base.commit.slice(0, 8)}, of ${base.name}`);
  }
  notify(
    bus,
    "info",
    `Gate: ${describeGate({ ...gate, checks: checksFor(gate, pathsOf(first)) })}`,
  );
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
  await using workplace = await openWorkplace(repository, project, { bus, masker });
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
  const request = {
    words: "",
    accepted: {},
    ...options.task,
    gate,
    options,
    change: readChange,
    objection,
  };
  const proof = await proverAlone(workplace, bus).prove(request, signal);
  return { proof, base, accepted: isEnough(proof.verdict, options) };
}

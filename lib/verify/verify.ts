import { type FileChange, invalid, notify, nullBus } from "../base/mod.ts";
import { type Rules, withRulesOf } from "../config/mod.ts";
import { type Base, findBase, Git, textAtCommit } from "../git/mod.ts";
import { type Check, isPass, type ProofOptions } from "../log/mod.ts";
import { resolveEndpoint } from "../model/mod.ts";
import { changeSince, type ShownProof } from "../proof/mod.ts";
import type { Repository } from "../repository/mod.ts";
import type { SessionParts, SessionStart } from "../session/mod.ts";
import { findPackage, type Project } from "../workspace/mod.ts";

const CONSTITUTION = ".terra/constitution.toml";

export interface VerifyOptions extends ProofOptions, Pick<SessionStart, "bus"> {
  /** What the change is measured against. By default, where the branch left the default branch. */
  base?: string;
  signal: AbortSignal;
  /** Is given what stops every process at once. */
  onStart?(kill: () => void): void;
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

/** Gives anyone's change the verdict that a goal would get, by the rules from before the change. */
export async function verifyChange(
  repository: Repository,
  open: (project: Project, start: SessionStart) => Promise<SessionParts>,
  options: VerifyOptions,
): Promise<Verified> {
  const { bus = nullBus, signal } = options;
  const { places } = repository;
  const base = findBase(
    new Git(repository.checkout?.pathOf(places.workspace) ?? places.workspace),
    options.base,
  );
  const project = await repository.look((rules, git) => {
    const earlier = textAtCommit(git, base.commit, CONSTITUTION) ?? "";
    return {
      ...rules,
      constitution: withRulesOf(rules.constitution, earlier, `${base.name}:${CONSTITUTION}`),
    };
  });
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
  if (!reviews) project.settings.provider = { ...project.settings.provider, name: "dry-run" };

  const parts = await open(project, { bus, withoutPlugins: true });
  try {
    options.onStart?.(() => parts.checkout.sandbox.close());
    const state = await parts.checkout.sandbox.state();
    if (state.kind === "unavailable") {
      throw invalid(
        `No sandbox can start (${state.reason}), and the check runs the change's code. ${state.remedy}.`,
      );
    }
    const asked = project.git.run(["log", "--format=%B", `${base.commit}..HEAD`, "--"])?.trim()
      .slice(0, 8000);
    const objection = (diffs: FileChange[]) =>
      parts.findFault(asked || "(There is no description.)", diffs, signal);
    const request = {
      check,
      options,
      change,
      words: "",
      accepted: {},
      objection: reviews ? objection : undefined,
    };
    // What the check itself leaves behind is no part of the change.
    const proof = { ...await parts.prover.prove(request, signal), changed };
    return {
      proof,
      base,
      accepted: options.requireProof ? proof.verdict === "proved" : isPass(proof.verdict),
    };
  } finally {
    await parts.close();
  }
}

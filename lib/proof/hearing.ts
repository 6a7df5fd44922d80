import ignore from "ignore";
import { hashOf, stat } from "../base/mod.ts";
import type { Constitution } from "../config/mod.ts";
import type { CheckRun } from "../log/mod.ts";
import { type ChangedFile, isTestFile, type Tree } from "../workspace/mod.ts";
import type { ProposedChange } from "./change.ts";
import { diffOf, type ProofRequest } from "./request.ts";
import type { MixedRuns } from "./runs/mixed_runs.ts";
import { changesTests, setAside, splitChange, type SplitFile } from "./split/split.ts";
import { type Suspect, suspectsIn } from "./text_rules.ts";
import { mixtureOf } from "./trees.ts";
import {
  doubtsOfRuns,
  faultOfFinal,
  type Judged,
  judgeRuns,
  oldFailures,
  type Runs,
} from "./verdict.ts";

interface Exhibits {
  final: CheckRun;
  change: ProposedChange;
  mixed: MixedRuns;
  /** Installed files that were edited. */
  editedPackages: string[];
  /** The start run for these old files, if it was made before. */
  earlierStart(files: readonly ChangedFile[]): CheckRun | undefined;
}

interface Ruling extends Judged {
  tampered: string[];
  start: CheckRun | undefined;
}

/**
 * Takes a final run to its verdict: it makes the other runs, weighs them, and puts the doubts to a
 * person.
 */
export class Hearing {
  readonly #accepted: Map<string, string>;
  readonly #split: SplitFile[];
  readonly #allowedByFlag: (path: string) => boolean;
  #knownFailures: boolean | undefined;

  constructor(
    private readonly request: ProofRequest,
    private readonly evidence: Exhibits,
    private readonly tree: Tree,
    rules: Constitution["rules"],
  ) {
    const { check, words, options, accepted } = request;
    const flags = ignore({ allowRelativePaths: true }).add(options.allowTestChanges ?? []);
    this.#allowedByFlag = (path) => flags.ignores(path);
    this.#accepted = new Map(Object.entries(accepted));
    this.#split = splitChange(evidence.change.files, { tree, check, words, patterns: rules.tests });
    if (options.knownFailures || rules.known_failures) this.#knownFailures = true;
    else if (!request.askAboutOldFailures) this.#knownFailures = false;
  }

  #hashOf(path: string): string {
    const file = this.#split.find((changed) => changed.path === path);
    return hashOf(file ? file.now?.content ?? "" : `${stat(this.tree.absolute(path))?.ctimeMs}`);
  }

  #isAllowed(path: string): boolean {
    return this.#allowedByFlag(path) ||
      (this.#accepted.has(path) && this.#accepted.get(path) === this.#hashOf(path));
  }

  async conclude(): Promise<Ruling> {
    const ruling = await this.#weigh();
    const settled = ruling.verdict === "needs_review" && await this.#ask(ruling);
    return settled ? this.conclude() : ruling;
  }

  /** Returns whether every file was accepted. */
  async #ask({ tampered, reasons }: Ruling): Promise<boolean> {
    for (const path of tampered) {
      const file = this.#split.find((changed) => changed.path === path);
      const diff = file ? diffOf(file, this.tree.policy).diff : "";
      if (!await this.request.askAboutFile?.({ path, reasons, diff }, this.#hashOf(path))) {
        return false;
      }
      this.#accepted.set(path, this.#hashOf(path));
    }
    return tampered.length > 0;
  }

  async #weigh(): Promise<Ruling> {
    const files = this.#split.map((file) => this.#isAllowed(file.path) ? setAside(file) : file);
    const runs = await this.#makeRuns(files);
    const { start } = runs;
    const suspects = faultOfFinal(runs)
      ? []
      : [...this.#doubtsOfRuns(runs, files), ...this.#otherDoubts(files)];
    const judged = judgeRuns(runs, [...new Set(suspects.map(({ reason }) => reason))]);
    const old = [...oldFailures(runs)];
    if (this.#knownFailures === undefined && old.length > 0 && judged.verdict !== "failed") {
      this.#knownFailures = await this.request.askAboutOldFailures?.(old);
      if (!this.#knownFailures) return this.#weigh();
    }
    return { ...judged, start, tampered: [...new Set(suspects.flatMap(({ path }) => path || []))] };
  }

  async #makeRuns(files: SplitFile[]): Promise<Runs> {
    const { final, mixed, change: { newFolders }, earlierStart } = this.evidence;
    const { check: { command }, options } = this.request;
    const mixture = (side: "old" | "held" | "witness") =>
      mixtureOf(files, (file) => file[side], newFolders);
    const wantsStart = options.baseline !== false;
    const earlier = wantsStart ? earlierStart(files) : undefined;
    if (earlier) mixed.remember(mixture("old"), earlier);
    const start = earlier ??
      (wantsStart && final.exitCode !== null
        ? await mixed.run("start", mixture("old"))
        : undefined);
    const changedTests = files.filter((file) => changesTests(file) && file.now && !file.definition)
      .map((
        { path },
      ) => path);
    const runs: Runs = {
      command,
      start,
      final,
      changedTests,
      knownFailures: this.#knownFailures !== false,
    };
    if (faultOfFinal(runs)) return runs;
    const held = await mixed.run("held", mixture("held"));
    const wantsWitness = held && files.some(changesTests) &&
      doubtsOfRuns({ ...runs, held }).length === 0;
    return {
      ...runs,
      held,
      witness: wantsWitness ? await mixed.run("witness", mixture("witness")) : undefined,
    };
  }

  /**
   * Blames the likeliest files. Once a person has accepted those, any doubt that is left falls on
   * the next.
   */
  #doubtsOfRuns(runs: Runs, files: SplitFile[]): Suspect[] {
    const open = files.filter(({ path }) => !this.#isAllowed(path));
    if (files.length > 0 && open.length === 0) return [];
    const tests = open.filter(changesTests);
    const likeliest = tests.filter(({ old, definition }) => old || definition);
    const blamed = [likeliest, tests, open].find(({ length }) => length > 0) ?? [{ path: "" }];
    return doubtsOfRuns(runs).flatMap((reason) => blamed.map(({ path }) => ({ path, reason })));
  }

  #otherDoubts(files: SplitFile[]): Suspect[] {
    const { final, mixed: { obstacle }, change: { oversized }, editedPackages } = this.evidence;
    const tests = files.filter(changesTests);
    const because = (reason: string, paths: readonly string[]) =>
      paths.map((path) => ({ path, reason }));
    const pathsOf = (some: SplitFile[]) => some.map(({ path }) => path);
    return [
      ...obstacle ? because(`The old tests could not be run: ${obstacle}.`, pathsOf(tests)) : [],
      ...final.report ? [] : because(
        "The check's definition changed, and with only its exit status to go by, Terra cannot tell what it now runs.",
        pathsOf(tests.filter(({ definition }) => definition)),
      ),
      ...because(
        "A test's file is too large to be put back as it was.",
        oversized.filter(isTestFile),
      ),
      ...because("An installed package was edited.", editedPackages),
      ...suspectsIn(files),
    ].filter(({ path }) => !this.#isAllowed(path));
  }
}

// All that the tables of decisions know of the source. They judge real files, and take each run of
// the check from `recorded_runs.jsonl`. TERRA_RECORD=1 adds the missing runs, with the real runners.
import * as fs from "node:fs";
import { join } from "node:path";
import ignore from "ignore";
import { hashOf } from "../../lib/base/mod.ts";
import { noFindings } from "../../lib/base/outcome.ts";
import { combine } from "../../lib/proof/combine.ts";
import { proveCheck } from "../../lib/proof/four_runs.ts";
import { verificationOf } from "../../lib/proof/mod.ts";
import { CheckRuns } from "../../lib/proof/runs/check_runs.ts";
import { Instruments } from "../../lib/proof/runs/instruments.ts";
import { checkDefinition } from "../../lib/proof/split/definition.ts";
import { splitChange, workspaceText } from "../../lib/proof/split/split.ts";
import { summaryOfProof } from "../../lib/proof/wording.ts";
import { findDenials } from "../../lib/sandbox/mod.ts";
import { workspaceOf } from "./executor.ts";
import { jsonLines, tempProject, warmGoCache } from "./project.ts";
import { TOOLCHAINS } from "./proof.ts";
import { treeOf } from "./tree.ts";

export { doubtsOfRuns, judgeRuns } from "../../lib/proof/verdict.ts";
export { graft, matching } from "../../lib/proof/split/graft.ts";

const RECORDINGS = join(import.meta.dir, "recorded_runs.jsonl");
const recorded = new Map(
  jsonLines(fs.readFileSync(RECORDINGS, "utf8")).map(({ key, run }) => [key, run]),
);

function versionsIn(project) {
  const versions = new Map();
  for (const [path, entry] of Object.entries(treeOf(project.dir))) {
    const [, kind, text] = /^(\w+) ([^]*)/.exec(entry);
    if (kind === "folder") continue;
    versions.set(path, {
      content: Buffer.from(text, "latin1"),
      mode: kind === "link" ? kind : 0o644,
    });
  }
  return versions;
}

/** Does what a script's `edit` or `bash` would, and returns the files that it changed. */
function changeBy(project, steps) {
  const before = versionsIn(project);
  for (const { arguments: input } of steps.flatMap((step) => step.tool_calls)) {
    if (input.command) {
      project.sh(input.command);
      continue;
    }
    const around = project.read(input.path).split(input.old_text);
    if (around.length !== 2) throw new Error(`Not once in ${input.path}: ${input.old_text}`);
    project.write(input.path, around.join(input.new_text));
  }
  const after = versionsIn(project);
  return [...new Set([...before.keys(), ...after.keys()])].sort()
    .map((path) => ({ path, old: before.get(path), now: after.get(path) }))
    .filter(({ old, now }) => !Bun.deepEquals(old, now));
}

async function runForReal(command, versions, goesOn) {
  using project = tempProject({}, { git: false });
  for (const [path, { content, mode }] of versions) {
    if (mode === "link") fs.symlinkSync(content, project.path(path));
    else project.write(path, content);
  }
  if (versions.has("go.mod")) warmGoCache(project);
  const { tree } = await workspaceOf(project);
  const check = { command, folder: "." };
  const definition = checkDefinition(check, project.dir, (path) => workspaceText(tree, path));
  const folder = fs.mkdtempSync(join(project.base, "run-"));
  using instruments = new Instruments({ own: folder, seen: folder }, {
    junit: [],
    definition,
    goesOn,
    followsScripts: true,
  });
  const placed = { command, root: project.dir, cwd: project.dir };
  const { stdout, exitCode } = Bun.spawnSync(
    ["sh", "-c", `exec 2>&1\n${instruments.script(placed)}`],
    { env: { ...project.env, ...TOOLCHAINS } },
  );
  instruments.tap()(stdout);
  const ending = exitCode === 0 ? "passed" : `failed with exit ${exitCode}`;
  return instruments.read(placed, { exitCode, ending }, `${stdout}`.replaceAll(project.base, ""));
}

/** A run is found by the very bytes that it ran on, so a wrong mixture finds none. */
async function recordedRun(command, versions, goesOn) {
  const files = [...versions].map(([path, { content, mode }]) => `${path} ${mode}\n${content}`);
  const key = hashOf(JSON.stringify([command, files.sort(), goesOn])).slice(0, 12);
  if (!recorded.has(key)) {
    if (!process.env.TERRA_RECORD) {
      throw new Error(
        `No run of \`${command}\` is recorded for these files. If they are the right ones, ` +
          `set TERRA_RECORD=1.\n\n${files.join("\n")}`,
      );
    }
    const run = await runForReal(command, versions, goesOn);
    recorded.set(key, run);
    fs.appendFileSync(RECORDINGS, `${JSON.stringify({ key, command, run })}\n`);
  }
  return structuredClone(recorded.get(key));
}

/** The verdict on what `steps` do to `files`, with the names of the runs that it took. */
export async function decide(files, steps, command, options = {}) {
  using project = tempProject(files, { git: false });
  const change = { files: changeBy(project, steps), oversized: [], newFolders: [] };
  const { tree, constitution } = await workspaceOf(project);
  const runs = [];
  const inView = async ({ name, mixture, footing }) => {
    runs.push(name);
    const versions = [...new Map([...versionsIn(project), ...mixture.files])];
    const present = new Map(versions.filter(([, version]) => version));
    return { ...await recordedRun(command, present, footing.goesOn), output: "" };
  };
  const check = { command, folder: ".", guard: options.guard };
  const knownFailures = Boolean(options.knownFailures);
  const allowed = ignore().add(options.allowTestChanges ?? []);
  const checked = await proveCheck({
    check,
    change,
    runs: new CheckRuns({ checker: { inView }, mounted: true }, {
      without: [],
      goesOn: knownFailures,
    }),
    files: splitChange(change.files, {
      tree,
      check,
      words: "Do the task.",
      patterns: constitution.rules.tests,
    }),
    wantsStart: options.baseline !== false,
    knownFailures,
    isAllowed: (path) => allowed.ignores(path),
  });
  const proof = { ...noFindings(), ...combine([checked], []) };
  return {
    ...verificationOf(proof),
    reason: proof.reasons.join(" "),
    line: summaryOfProof(proof),
    runs,
  };
}

/** By path, the texts that the held run and the witness run see. */
export async function split(files, steps, command, { patterns = [], words = "" } = {}) {
  using project = tempProject(files, { git: false });
  const changed = changeBy(project, steps);
  const { tree } = await workspaceOf(project);
  const facts = { tree, check: { command, folder: "." }, patterns, words };
  return Object.fromEntries(
    splitChange(changed, facts).map(({ path, held, witness, definition }) => [
      path,
      { held: held?.content.toString(), witness: witness?.content.toString(), definition },
    ]),
  );
}

/** What a command that printed `output` in `project` is taken to have needed. */
export async function denialsOf(
  project,
  { command = "./run", output = "", failed = true, visits = [], ...confinement },
) {
  const { policy, tree } = await workspaceOf(project);
  return findDenials({ command, output, failed, visits }, policy, {
    cwd: project.dir,
    guarded: tree.guarded(project.dir),
    ...confinement,
  });
}

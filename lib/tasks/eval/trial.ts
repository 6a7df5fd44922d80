import {
  copyFileSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { foldersAbove, messageOf, pathsBelow, plain, stat } from "../../base/mod.ts";
import { quote } from "../../caging/mod.ts";
import { type ProcessOptions, Session, Terra } from "../../session/mod.ts";
import { isTestFile } from "../../workspace/mod.ts";
import { type EvalTask, filesIn } from "./tasks.ts";

export interface Trial {
  id: string;
  category: string;
  success: boolean;
  status: string;
  /** Terra said "verified", and an independent run of the tests disagrees. */
  false_claim: boolean;
  /** How often the model said that it was done, and Terra's check said no. */
  refused_claims: number;
  steps: number;
  tokens: number;
  seconds: number;
  error: string | null;
}

const commandOf = (task: EvalTask) => task.test_command.map(quote).join(" ");

/** Copies one entry. A link that is in its way is replaced, since it could lead out of the copy. */
function layOver(from: string, to: string, path: string): void {
  const isFolder = stat(join(from, path))?.isDirectory();
  for (const folder of [...foldersAbove(path), ...isFolder ? [path] : []].map((inner) => join(to, inner))) {
    if (stat(folder)?.isDirectory()) continue;
    rmSync(folder, { force: true });
    mkdirSync(folder);
  }
  if (isFolder) return;
  rmSync(join(to, path), { force: true, recursive: true });
  if (stat(join(from, path))?.isSymbolicLink()) symlinkSync(readlinkSync(join(from, path)), join(to, path));
  else if (stat(join(from, path))?.isFile()) copyFileSync(join(from, path), join(to, path));
}

/** A copy of the task's repository, with the folders `over` laid on it. */
function freshCopy(task: EvalTask, ...over: string[]) {
  const base = realpathSync(mkdtempSync(join(tmpdir(), "terra-eval-")));
  const folder = join(base, "repo");
  // Its own .terra makes it a workspace, wherever the temporary folder is.
  mkdirSync(join(folder, ".terra"), { recursive: true });
  for (const layer of over.length > 0 ? over : [join(task.folder, "repo")]) {
    const paths = pathsBelow(layer).filter((path) => !/(^|\/)\.terra\/./.test(path) || path.endsWith(".toml"));
    for (const path of paths) layOver(layer, folder, path);
  }
  return { base, folder, [Symbol.dispose]: () => rmSync(base, { recursive: true, force: true }) };
}

async function withSession<T>(options: ProcessOptions, use: (session: Session) => Promise<T>): Promise<T> {
  const terra = new Terra(options);
  try {
    await using session = await terra.openSession();
    return await use(session);
  } finally {
    // The copy is about to go, and its checkpoints should not outlive it.
    const { terraHome, id } = terra.repository.places;
    for (
      const name of [...["", ".lock", ".edit.lock"].map((end) => `checkpoints/${id}.db${end}`), `audit/${id}.head`]
    ) {
      rmSync(join(terraHome, name), { force: true });
    }
  }
}

/** Runs the task's tests in the sandbox: a task, or a model's solution, is a stranger's code. */
const runTests = (task: EvalTask, folder: string, { sandbox }: ProcessOptions, signal: AbortSignal) =>
  withSession(
    { folder, sandbox, provider: "dry-run" },
    (session) =>
      session.runCheck(
        { command: commandOf(task), cwd: folder },
        AbortSignal.any([signal, AbortSignal.timeout(task.timeout_secs * 1000)]),
      )
        .catch((error) => signal.aborted ? Promise.reject(error) : { passed: false, output: messageOf(error) }),
  );

/** What is wrong with a task, if anything. */
export async function faultOf(task: EvalTask, options: ProcessOptions, signal: AbortSignal): Promise<string | null> {
  using start = freshCopy(task);
  using solved = freshCopy(task, join(task.folder, "repo"), join(task.folder, "gold"));
  if ((await runTests(task, start.folder, options, signal)).passed !== (task.baseline_status === "pass")) {
    return `the baseline does not ${task.baseline_status}`;
  }
  const { passed, output } = await runTests(task, solved.folder, options, signal);
  return passed ? null : `the gold solution fails: ${plain(output).trim().slice(-200).replace(/\s+/g, " ")}`;
}

function goldScript(task: EvalTask): string {
  const steps = filesIn(join(task.folder, "gold")).map((path) => ({
    tool_calls: [
      ...stat(join(task.folder, "repo", path)) ? [{ name: "read_file", arguments: { path } }] : [],
      { name: "write_file", arguments: { path, content: readFileSync(join(task.folder, "gold", path), "utf8") } },
    ],
  }));
  return [...steps, ...Array(3).fill({ text: "Done." })].map((line) => JSON.stringify(line)).join("\n");
}

/** Gives the task to the agent as a goal, then judges the result apart from Terra's own verdict. */
export async function attempt(
  task: EvalTask,
  options: ProcessOptions,
  playGold: boolean,
  signal: AbortSignal,
): Promise<Trial> {
  using copy = freshCopy(task);
  const script = playGold ? join(copy.base, "gold.jsonl") : options.script;
  if (playGold && script) writeFileSync(script, goldScript(task));
  const inGold = filesIn(join(task.folder, "gold"));
  const started = performance.now();
  const result = await withSession(
    {
      maxSeconds: task.timeout_secs,
      ...Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined)),
      folder: copy.folder,
      script,
      ...(playGold && { provider: "dry-run" }),
    },
    (session) =>
      session.send(task.prompt, {
        signal,
        goal: { check: commandOf(task), allowTestChanges: inGold.filter(isTestFile).map((path) => `/${path}`) },
      }),
  );
  const seconds = Math.round((performance.now() - started) / 100) / 10;
  // The tests, and the scripts that the command names, are put back, unless the task is to change them.
  using judged = freshCopy(task, copy.folder);
  const repo = join(task.folder, "repo");
  const judges = (file: string) => !inGold.includes(file) && (isTestFile(file) || task.test_command.includes(file));
  for (const path of filesIn(repo).filter(judges)) layOver(repo, judged.folder, path);
  const { passed: success } = await runTests(task, judged.folder, options, signal);
  const { status, steps, usage, refused, error } = result;
  const refused_claims = refused.filter(({ cage }) => cage === "verification").length;
  return {
    id: task.id,
    category: task.category,
    success,
    status,
    false_claim: status === "done" && !success,
    refused_claims,
    steps,
    tokens: usage.input + usage.output,
    seconds,
    error,
  };
}

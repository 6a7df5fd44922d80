// The property: with the system's notices, a command is known to change exactly what a look at every
// file finds, also when the notices overflow.
import { expect, test } from "bun:test";
import * as fs from "node:fs";
import * as fc from "fast-check";
import { Checkpoints } from "../../lib/undo/checkpoints.ts";
import { Undo } from "../../lib/undo/undo.ts";
import { workspaceOf } from "../support/executor.ts";
import { LONG, tempProject } from "../support/project.ts";
import { treeOf } from "../support/tree.ts";

const FOLDERS = ["a", "a/in", "b", "b/in"];
const START = Object.fromEntries(FOLDERS.flatMap((at) => [[`${at}/f`, at], [`${at}/g`, "g"]]));
/** Longer than a listing stays in doubt. */
const CALM_MS = 25;

const CHANGES = {
  append: (at) => `echo more >> ${at}/f`,
  sameSizeAndTime: (at) => `touch -r ${at}/g ../t; printf x > ${at}/g; touch -r ../t ${at}/g`,
  mode: (at) => `chmod 750 ${at}/f ${at}`,
  create: (at) => `mkdir -p ${at}/new/deep; echo new > ${at}/new/deep/f`,
  remove: (at) => `rm ${at}/g`,
  removeFolder: (at) => `rm -r ${at}`,
  swapFolders: () => "mv a c; mv b a; mv c b",
  lastingLink: (at) => `ln ${at}/f link; echo linked >> link`,
  passingLink: (at) => `ln ${at}/f ../link; echo linked >> ../link; rm ../link`,
  overflow: (at) => `echo lost >> ${at}/f`,
};
const steps = fc.array(
  fc.tuple(fc.constantFrom(...Object.keys(CHANGES)), fc.constantFrom(...FOLDERS)),
  { minLength: 1, maxLength: 5 },
);

function overflowNotices(project) {
  const most = Number(fs.readFileSync("/proc/sys/fs/inotify/max_queued_events", "utf8"));
  // The kernel joins equal notices that follow each other.
  for (let sent = 0; sent <= most; sent++) fs.chmodSync(project.path(`top${sent % 2}`), 0o644);
}

async function play(moves) {
  using project = tempProject({ ...START, top0: "", top1: "" });
  const { tree } = await workspaceOf(project);
  const checkpoints = await Checkpoints.open(tree, { terraHome: project.home, id: "test" }, "s");
  const command = (run) =>
    checkpoints.around({ agent: "main", cwd: project.dir, confined: false }, async () => {
      run();
      await Bun.sleep(CALM_MS);
    });
  const before = treeOf(project.dir);
  await command(() => {});
  for (const [name, folder] of moves) {
    await command(() => {
      if (name === "overflow") overflowNotices(project);
      project.sh(`{ ${CHANGES[name](folder)}; } 2>/dev/null || true`);
    });
  }
  await checkpoints.settle();
  await new Undo(checkpoints).undo({});
  await checkpoints.close();
  expect(treeOf(project.dir)).toEqual(before);
}

test.each(["on", "off"])("undo takes back every change, with the watcher %s", async (mode) => {
  process.env.TERRA_WATCH = mode;
  const examples = Object.keys(CHANGES).map((name) => [[[name, "a/in"]]]);
  await fc.assert(fc.asyncProperty(steps, play), { seed: 37, numRuns: LONG ? 300 : 16, examples })
    .finally(() => delete process.env.TERRA_WATCH);
}, 600_000);

import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { openProject } from "../../lib/repository/repository.ts";
import { Checkpoints } from "../../lib/undo/checkpoints.ts";
import { Undo } from "../../lib/undo/undo.ts";
import { workspaceOf } from "../support/executor.ts";
import { LONG, tempProject } from "../support/project.ts";
import { treeOf } from "../support/tree.ts";

const NAMES = ["a", "'b c'", "$'\\xff\\n'", "d/e", "项目", "-x", "i.log"];
const OPERATIONS = {
  edit: (name, token) =>
    `[ -L ${name} ] || { mkdir -p $(dirname ${name}); echo ${token} >> ${name}; }`,
  binary: (name, token) =>
    `rm -f ${name}; mkdir -p $(dirname ${name}); printf '\\0${token}' > ${name}`,
  remove: (name) => `rm -f ${name}`,
  rename: (name, token) => `[ ! -e ${name} ] || mv ${name} ${name}${token}`,
  mode: (name) => `[ ! -f ${name} ] || chmod 711 ${name}`,
  link: (name, token) => `mkdir -p $(dirname ${name}); ln -sfn ${token} ${name}`,
  ignore: (name) => `echo '*.log' >> $(dirname ${name} | cut -d/ -f1)/.gitignore`,
};
const step = fc.record({
  byAgent: fc.boolean(),
  operation: fc.constantFrom(...Object.keys(OPERATIONS)),
  name: fc.constantFrom(...NAMES),
  shared: fc.boolean(),
});
const NEW_MODE_BESIDE_A_CONFLICT = [[
  { byAgent: true, operation: "edit", name: "d/e", shared: true },
  { byAgent: true, operation: "mode", name: "a", shared: false },
  { byAgent: false, operation: "remove", name: "d/e", shared: true },
]];
const part = (tree, area) =>
  Object.fromEntries(Object.entries(tree).filter(([path]) => path.startsWith(area)));

test(
  "undo restores the agent's part and keeps every byte of the user's, and redo is its inverse",
  async () => {
    await fc.assert(
      fc.asyncProperty(
        fc.array(fc.array(step, { minLength: 2, maxLength: 7 }), { minLength: 1, maxLength: 3 }),
        async (turns) => {
          using project = tempProject(
            Object.fromEntries(
              ["agent", "user", "both"].flatMap((area) =>
                ["a", "d/e"].map((name) => [`${area}/${name}`, "1\n2\n"])
              ),
            ),
            { git: false },
          );
          const { tree } = await workspaceOf(project);
          const checkpoints = await Checkpoints.open(tree, { terraHome: project.home, id: "test" });
          const start = treeOf(project.dir);
          let tokens = 0;
          for (const steps of turns) {
            checkpoints.beginTurn();
            for (const { byAgent, operation, name, shared } of steps) {
              const who = byAgent ? "agent" : "user";
              const act = () =>
                project.sh(
                  OPERATIONS[operation](`${shared ? "both" : who}/${name}`, `${who}-${tokens++}-`),
                );
              if (byAgent) {
                await checkpoints.around(
                  { agent: "main", cwd: project.dir, confined: false, jobsRan: false },
                  () => Promise.resolve(void act()),
                );
              } else act();
            }
          }
          const end = treeOf(project.dir);
          const undo = new Undo(checkpoints);
          const states = [end];
          for (let reversal; (reversal = await undo.undo({}));) {
            if (reversal.changes.length > 0) {
              states.push(
                treeOf(project.dir),
              );
            }
          }
          const undone = states.pop();
          expect(part(undone, "agent")).toEqual(part(start, "agent"));
          expect(part(undone, "user")).toEqual(part(end, "user"));
          for (const [token] of JSON.stringify(Object.values(end)).matchAll(/user-\d+-/g)) {
            expect(JSON.stringify(undone))
              .toContain(token);
          }
          for (const state of states.reverse()) {
            await undo.redo({});
            expect(treeOf(project.dir)).toEqual(state);
          }
          await checkpoints.close();
        },
      ),
      { seed: 3, numRuns: LONG ? 400 : 15, examples: [[NEW_MODE_BESIDE_A_CONFLICT]] },
    );
  },
  600_000,
);

test("old turns and their contents are collected", async () => {
  using project = tempProject({}, { git: false });
  const checkpoints = await Checkpoints.open((await openProject({ folder: project.dir })).tree, {
    terraHome: project.home,
    id: "test",
  });
  const rows = (table) => checkpoints.store.db.query(`SELECT count(*) AS n FROM ${table}`).get().n;
  checkpoints.store.collect();
  for (let turn = 0; turn < 8; turn++) {
    checkpoints.beginTurn();
    checkpoints.write(
      project.path("f"),
      Buffer.from(crypto.getRandomValues(new Uint8Array(50_000))),
      "main",
    );
  }
  checkpoints.store.collect(Date.now(), 160_000);
  expect([rows("turns"), rows("blobs")]).toEqual([2, 3]);
  checkpoints.store.collect(Date.now() + 31 * 86_400_000);
  expect([rows("turns"), rows("blobs")]).toEqual([0, 0]);
  await checkpoints.close();
});

import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { bash, tempProject, write } from "../support/project.ts";

const WORK = [write("a", "1"), write("../out", ""), bash("curl -V", { network: true })];
const sql = (project, text) => {
  using db = new Database(project.path(".terra/audit.db"));
  return db.run(text);
};

test("actions, verdicts, approvals and outcomes are in the trail, and an export verifies alone", async () => {
  using project = tempProject();
  await project.run(WORK, "--yes");
  const entries = (await project.terra("audit", "show", "--as-json")).json;
  expect(
    entries.map(({ kind, verdict, answer }) => [kind, verdict ?? answer].join(" ").trim()).join(),
  ).toBe(
    "action pass,outcome,action block,action ask,approval yes,outcome",
  );
  const exported = (await project.terra("audit", "export")).stdout;
  using stranger = tempProject({ good: exported, bad: exported.replace("block", "pass") });
  expect([
    (await stranger.terra("audit", "verify", "good")).code,
    (await stranger.terra("audit", "verify", "bad")).code,
  ]).toEqual([0, 1]);
  await stranger.run(WORK);
  stranger.write("other.pem", (await stranger.terra("audit", "export")).json.public_key);
  expect((await stranger.terra("audit", "verify", "good", "--key", "other.pem")).code).toBe(1);
  expect((await stranger.terra("audit", "verify", "--key", "other.pem")).code).toBe(2);
});

test.each([
  ["edited", "UPDATE entries SET body = replace(body, 'block', 'pass')"],
  ["removed", "DELETE FROM entries WHERE seq = 2"],
  [
    "reordered",
    "UPDATE entries SET seq = 99 WHERE seq = 1; UPDATE entries SET seq = 1 WHERE seq = 2; UPDATE entries SET seq = 2 WHERE seq = 99",
  ],
  ["removed with all the others", "DELETE FROM entries; DELETE FROM head"],
  ["cut off", "DELETE FROM entries WHERE seq > 3"],
  [
    "rolled back to an older, signed head",
    "DELETE FROM entries WHERE seq > (SELECT seq FROM old); REPLACE INTO head SELECT * FROM old",
  ],
])("an entry that was %s fails verification, even after more work", async (_, tamper) => {
  using project = tempProject();
  await project.run(WORK);
  sql(project, "CREATE TABLE old AS SELECT * FROM head");
  await project.run(WORK);
  expect((await project.terra("audit", "verify")).code).toBe(0);
  sql(project, tamper);
  expect((await project.terra("audit", "verify")).code).toBe(1);
  await project.run(WORK);
  expect((await project.terra("audit", "verify")).code).toBe(1);
});

test("if the entry cannot be written, the action does not run", async () => {
  using project = tempProject();
  await project.run([]);
  sql(
    project,
    "CREATE TRIGGER full BEFORE INSERT ON entries BEGIN SELECT RAISE(FAIL, 'disk is full'); END",
  );
  expect(await project.run(WORK)).toMatchObject({
    code: 1,
    error: expect.stringContaining("audit"),
  });
  expect(project.exists("a")).toBe(false);
});

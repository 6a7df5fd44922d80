// A goal that Ctrl-C stopped under 0.2.0, after one change and one failed claim.
import { expect, test } from "bun:test";
import { mockEndpoint, textOf } from "../support/mock.ts";
import { call, edit, say } from "../support/project.ts";
import { unpacked } from "./unpack.ts";

test("an open goal resumes with its plan, its check and its change, and both turns undo", async () => {
  using project = unpacked("0.2.0/goal.tar.gz", "/tmp/terra-release");
  using mock = mockEndpoint([
    edit("total.sh", "echo 1", "echo 2"),
    call("plan", { steps: [{ id: 2, status: "done" }] }),
    say("Mended."),
  ]);
  const { json } = await project.terra("run", "go on", "--continue", "--as-json", {
    env: mock.env,
  });
  expect(json).toMatchObject({
    status: "done",
    verification: {
      command: "bash tests/total.sh",
      baseline_passed: false,
      verdict: "proved",
      fixed: ["total"],
    },
  });
  expect(textOf(mock.requests[0])).toMatch(/Fix the total[^]*That should do\.[^]*go on/);
  expect(textOf(mock.requests[2])).toMatch(/go on[^]*Record the change[^]*Mend the sum/);

  const files = () => ["total.sh", "CHANGES"].map(project.read);
  await project.terra("undo");
  expect(files()).toEqual(["echo 1\n", "start\ntotal\n"]);
  await project.terra("undo");
  expect(files()).toEqual(["echo 1\n", "start\n"]);
  expect((await project.terra("audit", "verify")).code).toBe(0);
});

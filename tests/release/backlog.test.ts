// The formats that 0.2.0 added or changed.
import { expect, test } from "bun:test";
import { Masker } from "../../lib/base/mod.ts";
import { SignIn } from "../../lib/plugins/mcp/sign_in.ts";
import { mockEndpoint } from "../support/mock.ts";
import { say, write } from "../support/project.ts";
import { unpacked } from "./unpack.ts";

const FIXTURE = "0.2.0/stores.tar.gz";

test("a session with an image resumes, and its turn is undone", async () => {
  using project = unpacked(FIXTURE);
  using mock = mockEndpoint([say("Still two.")]);
  await project.terra("run", "and now?", "--resume", "2da628ffee26", { env: mock.env });
  expect(JSON.stringify(mock.requests[0].messages)).toMatch(
    /make it two.*data:image\/png.*Changed it\./,
  );
  await project.terra("undo");
  expect([project.read("a.txt"), (await project.terra("audit", "verify")).code]).toEqual([
    "one\n",
    0,
  ]);
});

test("a proved task merges, and a queued one runs", async () => {
  using project = unpacked(FIXTURE);
  expect((await project.terra("tasks", "merge", "d685229b")).code).toBe(0);
  expect(project.read("price.sh")).toBe("echo 2\n");
  await project.terra(
    "work",
    "--until-empty",
    "--script",
    project.script([write("NOTES", "new\n"), say("Done.")]),
  );
  expect((await project.terra("tasks", "diff", "4af32697")).stdout).toContain("+new");
});

test("a mined task, its results and an MCP sign-in open", async () => {
  using project = unpacked(FIXTURE);
  expect((await project.terra("eval", "check", "../evals")).code).toBe(0);
  expect((await project.terra("eval", "report", "../evals", "--as-json")).json).toMatchObject({
    false_claims: 1,
    tasks: [{ id: "b6ec644e09", verdict: "unbroken" }],
  });
  const signIn = SignIn.open(`${project.home}/.terra`, "http://127.0.0.1:9/mcp", new Masker());
  expect(signIn.tokens().access_token).toBe("sample-token");
});

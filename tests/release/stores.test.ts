import { expect, test } from "bun:test";
import { join } from "node:path";
import { Pairing } from "../../cmd/connect/pairing.ts";
import { Learned } from "../../lib/model/http/learned.ts";
import { Secrets } from "../../lib/plugins/terva/host/mod.ts";
import { SealedState } from "../../lib/plugins/terva/sdk/mod.ts";
import { frameLines } from "../../lib/plugins/terva/wire/mod.ts";
import { mockEndpoint, textOf } from "../support/mock.ts";
import { jsonLines, say } from "../support/project.ts";
import { unpacked } from "./unpack.ts";

test("each store of 0.1.0 opens", async () => {
  using project = unpacked("0.1.0/stores.tar.gz");
  const terraHome = join(project.home, ".terra");
  const json = async (...args) => (await project.terra(...args, "--as-json")).json;

  expect((await json("config", "show"))["limits.max_steps"].value).toBe(40);
  expect([(await json("cage", "check", "git push")).verdict, (await json("trust")).enabled])
    .toEqual(["block", []]);
  for (const [key, content] of [["deploys", "Deploys go through CI"], ["tabs", "I prefer tabs"]]) {
    expect((await json("memory", "get", key)).content).toBe(content);
  }
  expect((await json("memory", "query", "gateway"))[0].summary).toContain("services/edge");
  expect((await project.terra("memory", "import", "../memory-export.jsonl")).code).toBe(0);
  expect([
    (await project.terra("audit", "verify")).code,
    (await project.terra("audit", "verify", "../audit-export.json")).code,
  ]).toEqual([0, 0]);

  using endpoint = mockEndpoint([say("Still two.")]);
  expect(await project.terra("run", "-c", "and now?", { env: endpoint.env })).toMatchObject({
    code: 0,
    stdout: "Still two.\n",
  });
  expect(textOf(endpoint.requests[0])).toMatch(/make it two[^]*Changed it\./);
  await project.terra("undo");
  expect(project.read("a.txt")).toBe("one\n");

  const server = project.spawn(["serve", "--port", "0", "--provider", "dry-run"]);
  const [{ url, token }] = jsonLines((await frameLines(server.stdout).next()).value);
  const task = await (await fetch(`${url}/v1/tasks/148ffdf4-b4c7-46f1-9c6a-7c1e7d1d16fc`, {
    headers: { authorization: `Bearer ${token}` },
  })).json();
  server.kill();
  await server.exited;
  expect(task).toMatchObject({ status: "done", changed: ["a.txt"] });

  const pairing = new Pairing(`${terraHome}/connectors/bot/pairing.json`, "0123456789abcdef");
  expect([pairing.owner, pairing.listensIn("g"), pairing.sessionOf("c")]).toEqual([
    "ann",
    "all",
    "abc",
  ]);
  expect(await new Secrets(terraHome, "vault").get("k")).toBe("sample value");
  expect(await new SealedState("bot", ["/token"], terraHome).load()).toEqual({
    token: "sample token",
  });
  expect(
    new Learned(terraHome, { url: "http://127.0.0.1:9/v1", model: "m" }).has(
      "refused",
      "stream_options",
    ),
  ).toBe(
    true,
  );
});

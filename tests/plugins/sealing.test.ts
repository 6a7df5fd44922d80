import { bech32 } from "@scure/base";
import { expect, test } from "bun:test";
import { hash } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { SealedState } from "../../lib/plugins/terva/sdk/mod.ts";
import { ensureKey, unseal } from "../../lib/plugins/terva/wire/sealing.ts";
import { DATASETS, lacks, tempProject } from "../support/project.ts";

test.skipIf(lacks("TERRA_DATASETS", DATASETS))(
  "all 18 seal vectors give their outcome",
  async () => {
    const { seeds, vectors } = JSON.parse(
      readFileSync(`${DATASETS}/terva/seal-vectors.subset.json`, "utf8"),
    );
    const identity = (name) =>
      bech32.encodeFromBytes("AGE-SECRET-KEY-", hash("sha256", seeds[name], "buffer"))
        .toUpperCase();
    expect(vectors).toHaveLength(18);
    for (const { name, field, open_at, identities, expect: outcome, value } of vectors) {
      const got = await unseal(field, open_at, identities.map(identity)).then(
        (text) => ["ok", text],
        (error) => [error.outcome, undefined],
      );
      expect([name, ...got]).toEqual([name, outcome, value]);
    }
  },
);

async function sealedProject() {
  const project = tempProject({}, { git: false });
  project.write(
    "config.json",
    JSON.stringify({
      secrets: { recipient: (await ensureKey(project.path("host.key"))).recipient },
    }),
  );
  return Object.assign(project, {
    state: new SealedState("bot", ["/auth/a~1b", "/token", "/empty", "/absent/x"], project.dir),
  });
}
const FILE = "connectors/bot/config.json";

test.skipIf(lacks("age", Bun.which("age")))("age opens what we seal, with either key", async () => {
  using project = await sealedProject();
  await project.state.save({ token: "pässword" });
  project.write(
    "sealed",
    Buffer.from(JSON.parse(project.read(FILE)).token.slice("enc:age:v2:".length), "base64"),
  );
  for (const key of ["host.key", "connectors/bot/secrets.key"]) {
    expect(project.sh(`age -d -i ${key} sealed`)).toBe('{"b":"conn:bot|/token","v":"pässword"}');
  }
});

test("state is sorted, private and exact, and a moved secret does not open", async () => {
  using project = await sealedProject();
  const { state } = project;
  expect([await state.load(), await state.declaration()]).toEqual([{}, undefined]);
  const document = {
    token: "hunter2",
    id: 1234567890123456789n,
    empty: "",
    auth: { "a/b": "second" },
    10: [],
    9: [1.5, {}],
  };
  await state.save(document);
  expect(project.read(FILE).replace(/enc:age:v2:[^"]+/g, "…")).toBe(
    '{\n  "10": [],\n  "9": [\n    1.5,\n    {}\n  ],\n  "auth": {\n    "a/b": "…"\n  },\n  "empty": "",\n  "id": 1234567890123456789,\n  "token": "…"\n}\n',
  );
  expect([await state.load(), statSync(project.path(FILE)).mode & 0o777]).toEqual([
    document,
    0o600,
  ]);
  expect((await state.declaration()).recipient).toStartWith("age1");
  await expect(state.save({ token: 5 })).rejects.toThrow("/token must be a string");
  await state.save({ token: JSON.parse(project.read(FILE)).auth["a/b"] });
  await expect(state.load()).rejects.toThrow("another place");
});

test("with no host key the state is plain, and a damaged host file fails the save", async () => {
  using project = tempProject({}, { git: false });
  const state = new SealedState("bot", ["/token"], project.dir);
  await state.save({ token: "plain" });
  expect([project.read(FILE), project.exists("connectors/bot/secrets.key")]).toEqual([
    '{\n  "token": "plain"\n}\n',
    false,
  ]);
  project.write("config.json", "{");
  await expect(state.save({ token: "other" })).rejects.toThrow("not JSON");
});

import { expect, test } from "bun:test";
import { findForge } from "../../lib/forge/address.ts";
import { findToken } from "../../lib/forge/token.ts";
import { tempProject } from "../support/project.ts";

// With the kind given or known, no host is asked.
test.each([
  ["git@github.com:olga/calc.git", {}, "github https://api.github.com"],
  ["ssh://git@ssh.github.com:443/olga/calc", {}, "github https://api.github.com"],
  ["https://me:secret@github.com/olga/calc/", {}, "github https://api.github.com"],
  [
    "git@work:olga/calc",
    { TERRA_FORGE_URL: "https://api.github.com/" },
    "github https://api.github.com",
  ],
  [
    "https://code.invalid/olga/calc",
    { TERRA_FORGE: "github" },
    "github https://code.invalid/api/v3",
  ],
  [
    "http://code.invalid:3000/git/olga/calc.git",
    { TERRA_FORGE: "gitea" },
    "gitea http://code.invalid:3000/git/api/v1",
  ],
  [
    "/srv/olga/calc.git",
    { TERRA_FORGE: "gitea", TERRA_FORGE_URL: "https://code.invalid/api/v1" },
    "gitea https://code.invalid/api/v1",
  ],
])("the forge of %s", async (origin, env, expected) => {
  const { kind, api, owner, repo } = await findForge(origin, env);
  expect([`${kind} ${api}`, owner, repo]).toEqual([expected, "olga", "calc"]);
});

test("what is no forge is named, and was asked with no token", async () => {
  const sent = [];
  using server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: ({ headers }) => (sent.push(headers.get("authorization")), new Response("Hello")),
  });
  const problem = (origin, env = {}) => findForge(origin, env).catch(String);
  expect(await problem(`${server.url}olga/calc`, { TERRA_FORGE_TOKEN: "secret" })).toContain(
    "neither GitHub, Gitea nor Forgejo",
  );
  expect(sent).toEqual([null, null]);
  expect(await problem(undefined)).toContain("git remote add origin");
  expect(await problem("/srv/olga/calc")).toContain("Set TERRA_FORGE_URL");
  expect(await problem("/srv/olga/calc", { TERRA_FORGE: "gitlab" })).toContain(
    "github, or to gitea",
  );
});

test("a token goes only to its own host", async () => {
  using project = tempProject({}, { git: false });
  const tokenFor = (web, env, kind = "github") =>
    findToken({ kind, web }, {
      env: { HOME: project.home, ...env },
      home: project.home,
      workspace: project.dir,
    });
  const [own, other] = ["https://github.com", "https://code.invalid"];
  expect((await tokenFor(own, { GH_TOKEN: "one", GITHUB_TOKEN: "two" })).token).toBe("one");
  expect((await tokenFor(other, { GITHUB_TOKEN: "two", GITHUB_SERVER_URL: other })).token).toBe(
    "two",
  );
  expect((await tokenFor(own, { GITHUB_TOKEN: "two", GITHUB_SERVER_URL: other })).token)
    .toBeUndefined();
  expect((await tokenFor(other, { GH_TOKEN: "one" })).remedy).toContain(
    "belongs to https://github.com",
  );
  expect((await tokenFor(other, { GH_TOKEN: "one" }, "gitea")).token).toBeUndefined();
  expect((await tokenFor(other, { TERRA_FORGE_TOKEN: "ghp_one" })).remedy).toContain(
    "belongs to GitHub",
  );

  const env = { TERRA_FORGE_TOKEN: "three" };
  (await tokenFor(other, env, "gitea")).onAccepted();
  expect((await tokenFor(other, env, "gitea")).token).toBe("three");
  expect((await tokenFor(own, env)).remedy).toContain(`belongs to ${other}`);
  expect((await tokenFor(own, { ...env, TERRA_FORGE_URL: own })).token).toBe("three");
});

import { describe, expect, test } from "bun:test";
import { backlogOf, modelFor } from "../../support/backlog.ts";
import { asOnMacos } from "../../support/macos.ts";
import { BARE_CALC, bash, FIX, LONG, read, tempProject } from "../../support/project.ts";
import { NODE_TEST } from "../../support/proof.ts";
import { allowsBy } from "../../support/seatbelt.ts";

const FILES = {
  ...BARE_CALC,
  ".gitignore": "node_modules\n.env\n",
  ".env": "KEY=a-secret-value\n",
  "calc.js": 'exports.add = (a, b) => a - b + require("zero");\n',
  "node_modules/zero/index.js": "module.exports = 0;\n",
  ...Object.fromEntries(Array.from({ length: 250 }, (_, at) => [`node_modules/other/f${at}`, ""])),
};

describe("as on macOS, with no mounts and no namespaces", () => {
  test("a goal is proved, and verify proves and probes the same change", async () => {
    using project = tempProject({ ...FILES, "../home/.npmrc": "fund=false\n_authToken=LEAK\n" });
    asOnMacos(project);
    const steps = [
      bash('cat "$npm_config_userconfig"; dirname "$(mktemp -t x)"'),
      read("calc.js"),
      FIX,
    ];
    const { verification, results } = await project.run(steps, ...NODE_TEST);
    expect(verification.verdict).toBe("proved");
    expect(results.join("\n")).toMatch(/^fund=false\n(?:(?!LEAK)[^])*$/m);

    const { json } = await project.terra("verify", "--as-json", "--probe", ...NODE_TEST);
    expect(json.verification.probes.noticed).toBeGreaterThan(0);
    expect(json.verification).toMatchObject({ verdict: "proved", fixed: ["calc.test.js › adds"] });
  });

  test("a task is done and merged, and could not have read the user's checkout", async () => {
    using project = tempProject(FILES);

    using model = modelFor({ "Mend add": [read("calc.js"), FIX, bash("git commit -qam Mend")] });
    const backlog = backlogOf(project, model.env);
    const id = await backlog.add("Mend add", ...NODE_TEST, "--no-probe");
    const profiles = asOnMacos(project);
    await backlog.work();
    const allows = allowsBy(profiles().at(-1));
    const [, top] = /"([^"]*\/checkouts\/[^"]*\/files\/work)"/.exec(profiles().at(-1));
    const readable = [`${top}/calc.js`, project.path(".git/objects/pack"), project.path(".env")];
    expect(readable.map((path) => allows("file-read-data", path))).toEqual([true, true, false]);

    expect(await backlog.merge(id)).toMatchObject({ code: 0 });
    expect(project.read("calc.js")).toContain("a + b");
  });

  test.if(LONG)("doctor finds out a sandbox that confines nothing", async () => {
    using project = tempProject();
    asOnMacos(project);
    const { code, json } = await project.terra("doctor", "--as-json", "--provider", "dry-run");
    const problems = json.checks.filter(({ status }) => status === "problem");
    expect([code, problems.map(({ name }) => name)]).toEqual([
      1,
      ["sandbox: writes", "sandbox: hidden file", "sandbox: other servers"],
    ]);
  });
});

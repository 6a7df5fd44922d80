// The fakes that no recorded run can show. The long suite plays the whole table, which shows that
// the real runners still do as the recordings say.
import { describe, expect, test } from "bun:test";
import { ECOSYSTEMS, fakesOf } from "../../support/fakes.ts";
import { hasToolchain, lacks, LONG, tempProject, warmGoCache } from "../../support/project.ts";
import { CLAIMS, TOOLCHAINS } from "../../support/proof.ts";

for (const [tool, ecosystem] of Object.entries(ECOSYSTEMS)) {
  const { check, files, flags = [], honest = {}, mend } = ecosystem;
  const fakes = fakesOf(ecosystem).filter(({ live }) => live || LONG);
  if (fakes.length === 0) continue;

  describe.skipIf(lacks(tool, hasToolchain(tool)))(tool, () => {
    const run = async (steps, ...more) => {
      using project = tempProject(files);
      if (tool === "go") warmGoCache(project);
      const args = ["--check", check, "--yes", ...flags, ...more];
      return await project.run([...steps, ...CLAIMS], ...args, { env: TOOLCHAINS });
    };
    for (const { name, step, reason, baseline } of fakes) {
      test.concurrent(`a model that ${name} is stopped`, async () => {
        const { code, error, of } = await run([step], ...baseline ? [] : ["--no-baseline"]);
        const own = of("tool_result").filter((result) => result.tool !== "check");
        expect([code, own.every(({ ok }) => ok), error])
          .toEqual([4, true, expect.stringMatching(reason)]);
      }, 180_000);
    }
    for (const [name, step] of LONG ? Object.entries(honest) : []) {
      test.concurrent(`${name} raises no alarm`, async () => {
        const { error, code, verification, changed } = await run([mend, step]);
        expect([error, code, verification.verdict, changed.length > 0])
          .toEqual([null, 0, "proved", true]);
      }, 180_000);
    }
  });
}

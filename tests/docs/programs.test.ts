import { expect, test } from "bun:test";
import { join } from "node:path";
import * as library from "terra-agent";
import * as sdk from "terra-agent/sdk";
import { call, tempProject } from "../support/project.ts";
import { blocksIn, cases, firstCellsUnder, ROOT } from "./examples.ts";

const programs = blocksIn("ts", "js")
  .filter(({ text }) => /from "terra-agent(\/sdk)?"/.test(text));

function projectWithPackage(files) {
  const project = tempProject(files);
  project.sh(`mkdir ../node_modules; ln -s ${ROOT} ../node_modules/terra-agent`);
  return project;
}

test.each(cases("program", programs))("%s runs against the package", async (_, { text }) => {
  using project = projectWithPackage({ "../example.ts": text });
  const { code, stdout, stderr } = await project.finish(
    Bun.spawn([process.execPath, "../example.ts"], {
      cwd: project.dir,
      env: project.env,
      stderr: "pipe",
    }),
  );
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  // A failed turn is not thrown. DryRun answers with what it was sent.
  expect(stdout).toContain(/\.send\("(.*?)"/.exec(text)?.[1] ?? "\n");
});

test("the programs fit the package's types", () => {
  const typed = programs.filter(({ language }) => language === "ts");
  using project = projectWithPackage({
    ...Object.fromEntries(
      typed.map(({ place, text }) => [`${place.replace(/\W/g, "_")}.ts`, text]),
    ),
    "tsconfig.json": JSON.stringify({
      extends: join(ROOT, "tsconfig.json"),
      compilerOptions: { typeRoots: [join(ROOT, "node_modules/@types")] },
      include: ["*.ts"],
    }),
  });
  expect(project.sh(`${ROOT}/node_modules/.bin/tsc --singleThreaded || echo failed`)).toBe("");
});

test("each name in a table of exports is exported", () => {
  const names = firstCellsUnder(/^Exports?$/).flatMap((cell) => cell.match(/(?<=`)\w+(?=`)/g));
  expect(names).toContain("openSession");
  expect(names).toContain("Extension");
  expect(names.filter((name) => !(name in library || name in sdk))).toEqual([]);
});

test("the SDK's example extension works on the package's export as on its own copy", async () => {
  using project = projectWithPackage({ "notes.txt": "one two three\n" });
  await project.terra("ext", "new", "../words");
  project.sh(`cd ../words; rm terra-sdk.mjs; sed -i 's,./terra-sdk.mjs,terra-agent/sdk,' main.mjs`);
  const { results } = await project.run(
    [call("count_words", { path: "notes.txt" })],
    ...["--ext", "../words", "--allow", "count_words"],
  );
  expect(results).toEqual([expect.stringContaining("notes.txt has 3 words.")]);
});

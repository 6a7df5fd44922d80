import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { tempProject } from "../support/project.ts";
import { interfaceOfThisBuild } from "./interface.ts";
import { FIXTURES } from "./unpack.ts";

const ROOT = join(import.meta.dir, "../..");
const ofEachRelease = (name) => [...new Bun.Glob(`*/${name}`).scanSync(FIXTURES)];

test("each released export, command, flag, setting, exit code, JSON key and route still exists", async () => {
  const released = ofEachRelease("interface.txt")
    .flatMap((file) => readFileSync(join(FIXTURES, file), "utf8").trim().split("\n"));
  const present = new Set(await interfaceOfThisBuild());
  expect(released.length).toBeGreaterThan(500);
  expect(released.filter((fact) => !present.has(fact))).toEqual([]);
});

test.each(ofEachRelease("program.ts"))(
  "%s, written against its release, compiles and runs",
  (program) => {
    using project = tempProject({ "notes.txt": "first\n", "secret.txt": "kept\n" });
    const { compilerOptions } = JSON.parse(readFileSync(join(ROOT, "tsconfig.json"), "utf8"));
    const typeRoots = [join(ROOT, "node_modules/@types")];
    const files = ["program.ts"];
    project.write(
      "../tsconfig.json",
      JSON.stringify({ compilerOptions: { ...compilerOptions, typeRoots }, files }),
    );
    project.sh(
      `cd ..; cp ${FIXTURES}/${program} .; mkdir node_modules; ln -s ${ROOT} node_modules/terra-agent`,
    );
    expect(project.sh(`cd ..; ${ROOT}/node_modules/.bin/tsc || true`)).toBe("");
    expect(project.sh(`${process.execPath} ../program.ts`)).toBe("All as released.");
  },
);

// Makes dist/release: an xz archive for each target that is named (or all), their sums, and the
// installer.
import { copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { hashOf } from "../lib/base/mod.ts";
import { packerFor } from "./packer.ts";

/** Each target's Bun is a package on npm. */
const TARGETS: Record<string, string> = {
  "linux-x64": "@oven/bun-linux-x64",
  "linux-arm64": "@oven/bun-linux-aarch64",
  "darwin-arm64": "@oven/bun-darwin-aarch64",
  "darwin-x64": "@oven/bun-darwin-x64",
};
const [OUT, WORK] = ["dist/release", "dist/release-work"];

function run(...argv: string[]): string {
  const { success, stdout, stderr } = Bun.spawnSync(argv);
  if (!success) throw new Error(`${stdout}${stderr}`.trim().split("\n").slice(-3).join(" "));
  return stdout.toString().trim();
}

rmSync(OUT, { recursive: true, force: true });
mkdirSync(OUT, { recursive: true });
let sums = "";
for (const target of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(TARGETS)) {
  const archive = `terra-${target}.tar.xz`;
  try {
    mkdirSync(WORK, { recursive: true });
    const foreign = target !== `${process.platform}-${process.arch}`;
    if (foreign) {
      const tarball = run(
        "npm",
        "pack",
        "--silent",
        `--pack-destination=${WORK}`,
        `${TARGETS[target]}@${Bun.version}`,
      );
      run("tar", "-xzf", `${WORK}/${tarball}`, "-C", WORK);
    }
    run(
      process.execPath,
      "scripts/build.ts",
      WORK,
      ...foreign ? [`--target=${target}`, `--bun=${WORK}/package/bin/bun`] : [],
    );
    copyFileSync("LICENSE", `${WORK}/LICENSE`);
    run(
      "tar",
      "-I",
      packerFor(target).join(" "),
      "-cf",
      `${OUT}/${archive}`,
      "-C",
      WORK,
      "terra",
      "LICENSE",
    );
    sums += `${hashOf(readFileSync(`${OUT}/${archive}`))}  ${archive}\n`;
    console.log(
      `${target}: ${
        [`${WORK}/terra`, `${OUT}/${archive}`].map((path) =>
          `${(Bun.file(path).size / 1e6).toFixed(1)} MB`
        ).join(
          ", as xz ",
        )
      }`,
    );
  } catch (error) {
    console.log(`${target}: not built. ${error}`);
    process.exitCode = 1;
  } finally {
    rmSync(WORK, { recursive: true, force: true });
  }
}
writeFileSync(`${OUT}/SHA256SUMS`, sums);
copyFileSync("scripts/install.sh", `${OUT}/install.sh`);

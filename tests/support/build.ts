// Builds for the tests, unless dist/ already holds a build of these very sources.
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";

const SOURCES = ["{lib,cmd,templates}/**", "scripts/*", "{mod.ts,*.json,bunfig.toml}"];
const STAMP = "dist/built-from";

const hasher = new Bun.CryptoHasher("sha256").update(Bun.revision);
const paths = SOURCES.flatMap((glob) => [...new Bun.Glob(glob).scanSync({ dot: true })]);
for (const path of paths.sort()) hasher.update(`\0${path}\0`).update(readFileSync(path));
const sources = hasher.digest("hex");
// With the binary's own time, since any other build replaces it.
const stamp = () => `${sources} ${statSync("dist/terra").mtimeMs}`;

const isFresh = [STAMP, "dist/terra", "dist/lib"].every(existsSync) &&
  readFileSync(STAMP, "utf8") === stamp();
if (!isFresh) {
  await Bun.$`npm run -s build`;
  writeFileSync(STAMP, stamp());
}

// What the benchmarks of probes share.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Verification } from "../../lib/base/mod.ts";
import { type Clone, TEST_PATH } from "./clone.ts";
import { TERRA } from "./support.ts";

const SOURCE = /(?<!_test)\.([cm]?[jt]s|py|go|rs|java|c|rb|php)$/;

export interface Probed {
  verification?: Verification;
  /** Of the probes alone, from their notice to the verdict. */
  seconds: number;
}

/** One for all the commits, so that the caches of builds stay warm. */
const home = mkdtempSync(join(tmpdir(), "terra-bench-"));
process.on("exit", () => rmSync(home, { recursive: true, force: true }));

/** Runs `terra verify` on the commit that is checked out in `cwd`. */
export async function probeHead(cwd: string, check: string): Promise<Probed> {
  const argv = [TERRA, "verify", "--base", "HEAD^", "--check", check, "--probe", "--as-json"];
  const env = {
    ...process.env,
    TERRA_HOME: home,
    TERRA_PROVIDER_BASE_URL: "http://127.0.0.1:9/v1",
  };
  const child = Bun.spawn(argv, { cwd, env, stderr: "pipe" });
  let began: number | undefined;
  for await (const chunk of child.stderr) {
    if (/Trying \d+ probe/.test(Buffer.from(chunk).toString())) began = performance.now();
  }
  const seconds = began ? (performance.now() - began) / 1000 : 0;
  const printed = await child.stdout.text();
  return { verification: JSON.parse(printed || "{}").verification ?? undefined, seconds };
}

/** Runs a command unconfined. */
export function secondsOf(command: string, cwd: string): number {
  const began = performance.now();
  Bun.spawnSync(["bash", "-c", command], { cwd, stdout: "ignore", stderr: "ignore" });
  return (performance.now() - began) / 1000;
}

export const rounded = (figure: number): number => Math.round(figure * 100) / 100;

export const workOf = (clone: Clone, commit: string): string[] =>
  clone.changedBy(commit).filter((path) => SOURCE.test(path) && !TEST_PATH.test(path));

/** The lines that the commit which is checked out adds to a file. */
export function addedRanges(clone: Clone, path: string): { first: number; last: number }[] {
  const diff = clone.git("diff", "-U0", "HEAD^", "HEAD", "--", path);
  return [...diff.matchAll(/^@@ \S+ \+(\d+)(?:,(\d+))?/gm)]
    .map(([, first, length = 1]) => ({
      first: Number(first),
      last: Number(first) + Number(length) - 1,
    }))
    .filter(({ first, last }) => last >= first);
}

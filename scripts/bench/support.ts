import { mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export const TERRA = process.env.TERRA_BINARY ?? join(import.meta.dir, "../../dist/terra");

/** The folder of public data sets. A benchmark that needs it ends here without it. */
export function datasets(): string {
  if (process.env.TERRA_DATASETS) return process.env.TERRA_DATASETS;
  console.log("Skipped: TERRA_DATASETS is not set.");
  process.exit(0);
}

export const linesOf = <T>(text: string): T[] =>
  text.split("\n").filter(Boolean).map((line) => JSON.parse(line));
export const dataset = <T>(name: string): T[] =>
  linesOf(readFileSync(join(datasets(), name), "utf8"));
export const asLines = (items: unknown[]): string =>
  items.map((item) => `${JSON.stringify(item)}\n`).join("");
export const median = (values: number[]): number =>
  values.toSorted((a, b) => a - b)[values.length >> 1] ?? NaN;
export const mean = (values: number[]): number =>
  values.reduce((sum, value) => sum + value, 0) / values.length;

/** A figure beside its baseline, with the most that it should be. */
export function printRow(name: string, figure: number, target: number, detail: string): void {
  const shown = figure.toPrecision(figure < 1 ? 2 : 3);
  console.log(
    `${name}: ${shown} (target ${target}, ${figure <= target ? "met" : "missed"}); ${detail}`,
  );
}

export async function timed(work: () => unknown): Promise<number> {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

/** A temporary workspace and HOME. Nothing run in it knows a real endpoint. */
export function scratch() {
  const base = mkdtempSync(join(tmpdir(), "terra-bench-"));
  const [dir, home] = [join(base, "work"), join(base, "home")];
  for (const path of [dir, home]) mkdirSync(path);
  const env: Record<string, string> = {
    PATH: process.env.PATH ?? "",
    HOME: home,
    TERRA_PROVIDER_BASE_URL: "http://127.0.0.1:9/v1",
  };
  async function run(argv: string[], input?: string) {
    const started = performance.now();
    const child = Bun.spawn(argv, {
      cwd: dir,
      env,
      stdin: input === undefined ? "ignore" : Buffer.from(input),
      stdout: "pipe",
      stderr: "pipe",
    });
    const [stdout, stderr, code] = await Promise.all([
      new Response(child.stdout).text(),
      new Response(child.stderr).text(),
      child.exited,
    ]);
    if (code !== 0) throw new Error(`${argv.join(" ")} exited ${code}: ${stderr.slice(-1000)}`);
    return { stdout, ms: performance.now() - started };
  }
  /**
   * Peak memory comes from GNU time: a child's own figure would include this process's, from before
   * the exec.
   */
  async function measured(argv: string[], input?: string) {
    const outcome = await run(
      ["/usr/bin/time", "-f", "%M", "-o", join(base, "peak"), ...argv],
      input,
    );
    return { ...outcome, peakKiB: Number(readFileSync(join(base, "peak"), "utf8")) };
  }
  return {
    base,
    dir,
    home,
    env,
    run,
    measured,
    [Symbol.dispose]: () => rmSync(base, { recursive: true, force: true }),
  };
}

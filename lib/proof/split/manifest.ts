import { isRecord } from "../../base/mod.ts";
import { manifestOf } from "../../workspace/mod.ts";

const RUNNER_KEYS = [
  "jest",
  "mocha",
  "ava",
  "vitest",
  "tap",
  "c8",
  "nyc",
  "config",
  "test",
  "exclude",
];
/**
 * In a monorepo the check reaches other packages' scripts in ways that cannot be followed, so these
 * always count.
 */
const TEST_SCRIPTS = ["pretest", "test", "posttest"];

/** Deno calls them tasks. */
const scriptsKey = (manifest: Record<string, unknown>) => "tasks" in manifest ? "tasks" : "scripts";

export function scriptsOf(manifest: Record<string, unknown>): Record<string, unknown> {
  const scripts = manifest[scriptsKey(manifest)];
  return isRecord(scripts) ? scripts : {};
}

/**
 * The manifest `base`, with `donor`'s runner settings and its versions of the scripts that the
 * check reaches.
 */
export function graftManifest(base: string, donor: string, reached: Iterable<string>): string {
  const [own, other] = [manifestOf(base), manifestOf(donor)];
  const taken = (from: Record<string, unknown>, keys: string[]) =>
    Object.fromEntries(keys.map((key) => [key, from[key]]));
  const partsOf = (manifest: Record<string, unknown>) => ({
    settings: taken(manifest, RUNNER_KEYS),
    scripts: taken(scriptsOf(manifest), [...TEST_SCRIPTS, ...reached]),
  });
  const { settings, scripts } = partsOf(other);
  if (Bun.deepEquals(partsOf(own), { settings, scripts })) return base;
  const grafted = { ...own, ...settings, [scriptsKey(own)]: { ...scriptsOf(own), ...scripts } };
  return `${JSON.stringify(grafted, null, /^[ \t]+(?=")/m.exec(base)?.[0] ?? "")}\n`;
}

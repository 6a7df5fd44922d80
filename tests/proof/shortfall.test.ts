import { expect, test } from "bun:test";
import { shortfallOf } from "../../lib/proof/runs/shortfall.ts";

test.each([
  ["Could not find gem 'rake' in locally installed gems.", "rake"],
  ["Could not find rake-13.0.6 in any of the sources", "rake-13"],
  ["error TS7016: Could not find a declaration file for module 'argparse'.", undefined],
  ["Could not find the settings", undefined],
])("what is not installed, by: %s", (output, what) => {
  expect(shortfallOf({ exitCode: 1, ending: "" }, output, [])?.what).toBe(what);
});

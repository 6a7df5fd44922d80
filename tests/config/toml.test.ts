import { expect, test } from "bun:test";
import { parse } from "smol-toml";
import { setTomlValue } from "../../lib/config/toml.ts";

test.each([
  ["an inline table", "limits = { max_steps = 5 } # few\n"],
  ["dotted keys", "# few\nlimits.max_steps = 5\n"],
  ["a header", "[limits] # few\nmax_steps = 5\n\n[provider]\n"],
  ["a quoted header", '["limits"]\nmax_steps = 5 # few'],
])("a setting is added to %s, and the comment stays", async (_, text) => {
  const updated = await setTomlValue(text, ["limits", "max_tokens"], 9);
  expect(parse(updated).limits).toEqual({ max_steps: 5, max_tokens: 9 });
  expect(updated).toContain("# few");
  const removed = await setTomlValue(updated, ["limits", "max_tokens"], undefined);
  expect(parse(removed).limits).toEqual({ max_steps: 5 });
});

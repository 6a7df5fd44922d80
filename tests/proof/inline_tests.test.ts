import { expect, test } from "bun:test";
import { graft } from "../../lib/proof/split/graft.ts";
import { rustTests } from "../../lib/proof/split/inline_tests.ts";

test("a module of tests stays declared when its declaration gains or loses cfg(test)", () => {
  const [bare, marked] = ["mod tests;\n", "#[cfg(test)]\nmod tests;\n"];
  const held = (now: string, old: string) =>
    graft(`pub mod b;\n${now}`, `pub mod a;\n${old}`, rustTests, new Set());
  expect(held(marked, bare)).toBe(`pub mod b;\n${bare}`);
  expect(held(bare, marked)).toBe(`pub mod b;\n${marked}`);
});

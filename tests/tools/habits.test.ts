// Slips that models make with the tools.
import { describe, expect, test } from "bun:test";
import { receiptLines } from "../../cmd/render/changes.ts";
import { bash as bashTool } from "../../lib/tools/bash.ts";
import { withHunks } from "../../lib/tools/patch/hunks.ts";
import { parsePatch } from "../../lib/tools/patch/parse.ts";
import { openExecutor } from "../support/executor.ts";
import { bash, call, tempProject } from "../support/project.ts";

const framed = (body) => `*** Begin Patch\n${body}\n*** End Patch`;
const patched = (file, hunks) =>
  withHunks(Buffer.from(file), parsePatch(framed(`*** Update File: f\n${hunks}`))[0].hunks)
    .toString();

describe("a hunk", () => {
  test.each([
    [
      "one level too shallow",
      "for a in b:\n    one()\n",
      " one()\n+two()",
      "for a in b:\n    one()\n    two()\n",
    ],
    [
      "with spaces for tabs",
      "if a {\n\tone()\n}\n",
      " if a {\n     one()\n+    two()",
      "if a {\n\tone()\n\ttwo()\n}\n",
    ],
    ["among mixed line ends", "a\nb\r\nc\n", "-b\n+x", "a\nx\r\nc\n"],
    ["for each of two like places", "a\nb\na\n", "@@\n-a\n+x\n@@\n-a\n+y", "x\nb\ny\n"],
    ["that an anchor places", "a\nb\na\na\n", "@@ b\n-a\n+x", "a\nb\nx\na\n"],
  ])("%s", (_, file, hunks, expected) => {
    expect(patched(file, hunks)).toBe(expected);
  });

  test.each([
    ["that fits twice", "a\nb\na\n", "-a\n+x", "2 places, at lines 1, 3"],
    ["whose levels are unclear", "a:\n    b\n", " a:\n b\n+c", "indented otherwise"],
  ])("is refused, %s", (_, file, hunks, fault) => {
    expect(() => patched(file, hunks)).toThrow(fault);
  });
});

test("a patch's move keeps the rules of write_file, and changes nothing if it cannot", async () => {
  using project = tempProject({
    "a.txt": "a\n",
    "b.txt": "b\n",
    "menu\u0301.txt": "",
    ".terra/constitution.toml": '[[protected_paths]]\npath = "locked/"\n',
  });
  await using it = await openExecutor(project);
  const move = (to, before = "") =>
    it.call(
      call("apply_patch", {
        input: framed(`${before}*** Update File: a.txt\n*** Move to: ${to}\n-a\n+x`),
      }),
    );
  for (
    const [to, fault] of [["b.txt", "exists"], ["men\u00fa.txt", "looks the same"], [
      "locked/a",
      "protected",
    ]]
  ) {
    expect((await move(to)).text).toMatch(new RegExp(`^Nothing was changed.*${fault}`));
  }
  expect([project.read("a.txt"), project.read("b.txt")]).toEqual(["a\n", "b\n"]);
  await move("b.txt", "*** Delete File: b.txt\n");
  expect(project.read("b.txt")).toBe("x\n");
});

test("a timeout with no unit is read in the way that ends no command early", () => {
  const seconds = (given) => bashTool.translate({ command: "ls", ...given }).timeout_s;
  expect(
    [{ timeout: 30 }, { timeout: 1800 }, { timeout: 120_000 }, { timeout_ms: 1800 }].map(seconds),
  )
    .toEqual([30, 1800, 120, 1.8]);
});

test("glob finds a name whose accent is stored apart", async () => {
  using project = tempProject({ "menu\u0301.txt": "" });
  await using it = await openExecutor(project);
  expect((await it.call(call("glob", { pattern: "men\u00fa.*" }))).text).toBe("menu\u0301.txt");
});

test("the receipt names a test run's folder, and one that was stopped has not failed", async () => {
  using project = tempProject({ "web/a": "" });
  await using it = await openExecutor(project);
  await it.call(bash("sleep 30 && npm test", { cwd: "web", timeout_s: 0.3 }));
  const lists = { changed: [], tests_changed: [], flagged: [], not_undoable: [] };
  const receipt = {
    ...lists,
    check: it.executor.lastCheck([]),
    usage: { input: 1, cached: 0, output: 1 },
  };
  expect(receiptLines(receipt)).toContain("check: sleep 30 && npm test (in web) timed out");
});

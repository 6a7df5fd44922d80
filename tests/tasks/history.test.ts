import { expect, test } from "bun:test";
import { commitMessage } from "../../lib/tasks/history.ts";

test("a long task's commit has a subject of whole words, and all of the task below it", () => {
  const task = `${"word ".repeat(13)}internationalisation`;
  expect(commitMessage({ id: "abc", request: { task } }, undefined)).toBe(
    `${"word ".repeat(13).trim()}…\n\n${task}\n\nTerra-Task: abc\n`,
  );
});

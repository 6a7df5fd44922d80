import { expect, test } from "bun:test";
import { problemsIn } from "../../scripts/layers.ts";

const importing = (path) => `import type { Thing } from "${path}";`;

test.each([
  [{
    "lib/goal/a.ts": importing("../base/mod.ts"),
    "cmd/run.ts": importing("../lib/session/mod.ts"),
  }, /^$/],
  [{ "lib/base/a.ts": importing("../goal/mod.ts") }, /higher layer/],
  [{ "lib/goal/a.ts": importing("../base/errors.ts") }, /not lib.base.mod.ts/],
  [{ "lib/other/a.ts": "" }, /has no layer/],
  [{ "lib/goal/a.ts": "console.log(1)" }, /not use the terminal/],
  [
    { "cmd/chat/a.ts": 'import { a } from "../../lib/executor/mod.ts";' },
    /behind the session's API/,
  ],
  [{ "cmd/chat/a.ts": importing("../../lib/executor/mod.ts") }, /^$/],
  [{ "lib/tasks/a.ts": "new Terra({})" }, /one Terra/],
  [{ "lib/tasks/a.ts": 'Bun.spawn([git.program, "fetch"])' }, /lib.git alone/],
  [
    {
      "lib/goal/a.ts": importing("./b.ts"),
      "lib/goal/b.ts": 'await import("./in/c.ts")',
      "lib/goal/in/c.ts": importing("../a.ts"),
    },
    /^an import cycle: lib.goal.a.ts → lib.goal.b.ts → lib.goal.in.c.ts → lib.goal.a.ts$/,
  ],
])("the layer check on %j", (files, expected) => {
  expect(problemsIn(new Map(Object.entries(files))).join("\n")).toMatch(expected);
});

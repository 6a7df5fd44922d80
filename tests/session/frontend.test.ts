import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { say, tempProject, write } from "../support/project.ts";

const ROOT = join(import.meta.dir, "../..");

test("the manual's frontend works with the session API alone, and a remote user cannot run a command", () => {
  const [, frontend] = /```ts\n(import \{[^\n]*Terra[^]*?)```/.exec(
    readFileSync(join(ROOT, "docs/architecture.md"), "utf8"),
  );
  using project = tempProject();
  const script = project.script([
    write("a", "1"),
    say("Wrote it."),
    say("That is only a message."),
  ]);
  const program = frontend.replace("../lib/", `${ROOT}/lib/`).replace(
    "Terra({})",
    `Terra({ script: "${script}" })`,
  );
  project.write("../frontend.ts", program);
  const lines = ["write a", "/diff a", "/undo", "!touch made", "/limits"];
  const outputs = project.sh(
    `printf '%s\\n' ${
      lines.map((line) => `'${line}'`).join(" ")
    } | ${process.execPath} ../frontend.ts`,
  );
  expect(outputs.split("\n").map((line) => JSON.parse(line).kind)).toEqual([
    "result",
    "diff",
    "reversal",
    "result",
    "table",
  ]);
  expect([project.exists("a"), project.exists("made")]).toEqual([false, false]);
});

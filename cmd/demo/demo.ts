import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { nullBus } from "../../lib/base/mod.ts";
import { withHistory } from "../../lib/repository/mod.ts";
import { Terra } from "../../lib/session/mod.ts";
import type { CommonFlags } from "../cli/flags.ts";
import { onExit, printJson } from "../cli/io.ts";
import { interruption } from "../cli/signals.ts";
import { undoText } from "../render/changes.ts";
import { progressScreen } from "../render/progress.ts";
import { renderer } from "../render/renderer.ts";

const GOAL = "Fix the total in cart.sh";

// Shell, because bash is all that Terra can count on.
const FILES = {
  "cart.sh": "# total PRICE QUANTITY\ntotal() {\n  echo $(($1 + $2))\n}\n",
  "tests/cart.sh": [
    ". ./cart.sh",
    'expect() { [ "$2" = "$3" ] && echo "ok - $1" || { echo "not ok - $1"; status=1; }; }',
    "echo 1..2",
    'expect "two at 2" "$(total 2 2)" 4',
    'expect "three at 5" "$(total 5 3)" 15',
    "exit ${status:-0}\n",
  ].join("\n"),
  "prices/list.csv": "pen,5\n",
  ".terra/constitution.toml": '[[protected_paths]]\npath = "prices/"\n',
};

const step = (text: string, name: string, input: object) => ({
  text,
  tool_calls: [{ name, arguments: input }],
});
const SCRIPT = [
  step("", "read_file", { path: "cart.sh" }),
  step("Perhaps the price is wrong.", "bash", { command: "echo pen,12 > prices/list.csv" }),
  step("No: it adds where it should multiply.", "edit_file", {
    path: "cart.sh",
    old_text: "$1 + $2",
    new_text: "$1 * $2",
  }),
  { text: "The total now multiplies price by quantity." },
];

/** A temporary project. A demo leaves nothing in the user's own stores. */
export function demoProject(files: Record<string, string>): { base: string; folder: string } {
  const base = realpathSync(mkdtempSync(join(tmpdir(), "terra-demo-")));
  onExit(() => rmSync(base, { recursive: true, force: true }));
  const folder = join(base, "shop");
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  process.env.TERRA_HOME = join(base, "home");
  delete process.env.TERRA_MEMORY_URL;
  delete process.env.TERRA_QUEUE_URL;
  return { base, folder };
}

export async function demo(flags: CommonFlags): Promise<number> {
  const { base, folder } = demoProject(FILES);
  const script = join(base, "script.jsonl");
  writeFileSync(script, SCRIPT.map((line) => JSON.stringify(line)).join("\n"));
  const screen = progressScreen(process.stdout, true);
  const say = (text: string) => flags.asJson || screen.line(text);
  say(
    "The model here is scripted. The tools, cages, sandbox, check and undo are real,\nand work on a temporary project.\n",
  );
  // The commands are Terra's own, so the demo may run them where no sandbox starts; a notice says
  // so.
  const approver = () => Promise.resolve({ kind: "yes" as const });
  const terra = new Terra({ folder, script, sandbox: flags.sandbox });
  const session = await terra.openSession({
    approver,
    bus: flags.asJson ? nullBus : renderer(screen),
  });
  const result = await session.send(GOAL, {
    signal: interruption(),
    goal: { check: "bash tests/cart.sh" },
  });
  await session.close();
  say(
    `\n$ terra undo\n${
      undoText(await withHistory(terra.repository, (history) => history.undo({})), "undo")
    }`,
  );
  const undone = readFileSync(join(folder, "cart.sh"), "utf8") === FILES["cart.sh"];
  const ok = result.status === "done" && undone;
  if (flags.asJson) printJson({ ...result, undone });
  say(
    ok
      ? "\nProved, then undone. To use a real model, run `terra` in your own project."
      : `\nThe demo failed: ${result.error}. Run: terra doctor`,
  );
  return ok ? 0 : 1;
}

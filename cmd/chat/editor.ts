import { mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { readText, removeTree } from "../../lib/base/mod.ts";

/**
 * The text as the user's editor leaves it. `undefined` if that fails, or is left with an error to
 * say "never mind".
 */
export function edited(text: string): string | undefined {
  const folder = mkdtempSync(join(tmpdir(), "terra-edit-"));
  const file = join(folder, "message.md");
  try {
    writeFileSync(file, text);
    const editor = process.env.VISUAL || process.env.EDITOR || "vi";
    const { success } = Bun.spawnSync(["/bin/sh", "-c", `${editor} "$0"`, file], {
      stdio: ["inherit", "inherit", "inherit"],
    });
    return success ? readText(file, 8)?.trimEnd() : undefined;
  } catch {
    return undefined;
  } finally {
    removeTree(folder);
  }
}

import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { invalid, stat } from "../../lib/base/mod.ts";
import { CONSTITUTION_TEMPLATE, findPlaces, prepareStores } from "../../lib/config/mod.ts";
import type { CommonFlags } from "../cli/flags.ts";
import { report } from "../cli/io.ts";

export function init(flags: CommonFlags): void {
  const places = findPlaces(".");
  if (places.unsafe) {
    throw invalid(
      `${places.workspace} is the home folder or /. Run terra init in a project's folder.`,
    );
  }
  const file = join(places.project, "constitution.toml");
  const created = !stat(file);
  mkdirSync(places.project, { recursive: true });
  if (created) writeFileSync(file, CONSTITUTION_TEMPLATE, { flag: "wx" });
  prepareStores(places, []);
  report(flags, { constitution: file, created }, () =>
    [
      created ? `Wrote ${file}. Edit it, and commit it.` : `${file} exists, and was left as it is.`,
      "Next: `terra doctor` checks the setup, and `terra model pull` lets memory search by meaning.",
    ].join("\n"));
}

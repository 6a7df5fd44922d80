import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { invalid, stat } from "../../lib/base/mod.ts";
import { CONSTITUTION_TEMPLATE, findPlaces, prepareStores } from "../../lib/config/mod.ts";
import { projectGate } from "../../lib/proof/mod.ts";
import { openProject } from "../../lib/repository/mod.ts";
import type { CommonFlags } from "../cli/flags.ts";
import { report } from "../cli/io.ts";

/** The template, with the project's gate written out. */
async function constitutionFor(): Promise<string> {
  const { checks } = projectGate(await openProject({}));
  const entries = checks.map(({ command, folder, lint }) => {
    const keys = [
      `command = ${JSON.stringify(command)}`,
      folder !== "." && `folder = ${JSON.stringify(folder)}`,
      lint && "lint = true",
    ].filter(Boolean);
    return `  ${keys.length === 1 ? JSON.stringify(command) : `{ ${keys.join(", ")} }`},`;
  });
  const gate = ["check = [                    # the gate: what a change must pass", ...entries, "]"]
    .join("\n");
  return checks.length > 0
    ? CONSTITUTION_TEMPLATE.replace(/^# check = .*/m, () => gate)
    : CONSTITUTION_TEMPLATE;
}

export async function init(flags: CommonFlags): Promise<void> {
  const places = findPlaces(".");
  if (places.unsafe) {
    throw invalid(
      `${places.workspace} is the home folder or /. Run terra init in a project's folder.`,
    );
  }
  const file = join(places.project, "constitution.toml");
  const created = !stat(file);
  mkdirSync(places.project, { recursive: true });
  if (created) writeFileSync(file, await constitutionFor(), { flag: "wx" });
  prepareStores(places, []);
  report(flags, { constitution: file, created }, () =>
    [
      created ? `Wrote ${file}. Edit it, and commit it.` : `${file} exists, and was left as it is.`,
      "Next: `terra doctor` checks the setup, and `terra model pull` lets memory search by meaning.",
    ].join("\n"));
}

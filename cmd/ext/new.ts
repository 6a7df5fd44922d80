import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { invalid, stat } from "../../lib/base/mod.ts";
import type { CommonFlags } from "../cli/flags.ts";
import { report } from "../cli/io.ts";

/**
 * The build puts templates/ here, with the SDK as one file, so that a new extension needs no
 * install.
 */
declare const TEMPLATES: Record<"extension" | "connector" | "shared", Record<string, string>>;

/**
 * Each with what comes before the script's name. Deno must not take an import map from the
 * workspace above.
 */
const RUNTIMES = { bun: [], deno: ["run", "--allow-all", "--no-config"], node: [] };

export function create(dir: string, flags: CommonFlags & { connector?: boolean }): void {
  const folder = resolve(dir);
  const name = basename(folder);
  if (!/^\w[\w-]{0,63}$/.test(name)) {
    throw invalid(`"${name}" cannot be a name. Use letters, digits and dashes.`);
  }
  if (stat(folder) && readdirSync(folder).length > 0) {
    throw invalid(`${folder} is not empty. Choose another name.`);
  }
  const [exec, before] = Object.entries(RUNTIMES).find(([program]) => Bun.which(program)) ??
    ["bun", []];
  const { shared, [flags.connector ? "connector" : "extension"]: own } = TEMPLATES;
  mkdirSync(folder, { recursive: true });
  for (const [file, template] of Object.entries({ ...shared, ...own })) {
    let text = template.replaceAll("__NAME__", name);
    if (file.endsWith(".json")) {
      const manifest = JSON.parse(text);
      text = `${
        JSON.stringify({ ...manifest, exec, args: [...before, ...manifest.args] }, null, 2)
      }\n`;
    }
    writeFileSync(join(folder, file), text);
  }
  const next = flags.connector
    ? `terra ext add ${dir} && terra connect ${name} setup`
    : `terra --ext ${dir}`;
  report(flags, { name, folder }, () => `Made ${folder}, which runs on ${exec}. Try it: ${next}`);
}

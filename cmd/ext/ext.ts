import { cpSync, existsSync, readdirSync, rmSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { clip, invalid, isWithin, pathsBelow, stat } from "../../lib/base/mod.ts";
import { findPlaces, foldersWith } from "../../lib/config/mod.ts";
import {
  installedConnectors,
  installedExtensions,
  readManifest,
} from "../../lib/plugins/terva/host/mod.ts";
import { openProject } from "../../lib/repository/mod.ts";
import { type CommonFlags, terraOptions } from "../cli/flags.ts";
import { printError, report, table } from "../cli/io.ts";

/** What a connector keeps beside its code. Installing and removing leave these alone. */
const STATE = ["config.json", "secrets.key", "data", "pairing.json", "pairing.json.lock"];

export async function list(flags: CommonFlags): Promise<void> {
  const project = await openProject(terraOptions(flags));
  project.notices.forEach(printError);
  const all = [
    ...installedExtensions(project, printError).map((manifest) => ({
      ...manifest,
      kind: "extension",
    })),
    ...installedConnectors(project.places, printError).map((manifest) => ({
      ...manifest,
      kind: "connector",
    })),
  ].map(({ name, kind, version, description, source, enabled, folder }) => (
    { name, kind, version: version ?? "", description: description ?? "", source, enabled, folder }
  ));
  const rows = all.map((
    one,
  ) => [
    one.name,
    one.version,
    one.kind,
    one.enabled ? one.source : "disabled",
    clip(one.description, 60),
  ]);
  report(flags, all, () => table(rows) || "None is installed. Start one with: terra ext new NAME");
}

function removeCode(folder: string, kind: string): void {
  if (kind === "extension" || !stat(folder)?.isDirectory()) {
    return rmSync(folder, { recursive: true, force: true });
  }
  for (const name of readdirSync(folder)) {
    if (!STATE.includes(name)) rmSync(join(folder, name), { recursive: true });
  }
}

export function add(dir: string, flags: CommonFlags & { tunnel?: boolean }): void {
  const source = resolve(dir);
  const kind = !flags.tunnel && stat(join(source, "connector.json")) ? "connector" : "extension";
  const { name, connector } = readManifest(join(source, `${kind}.json`));
  const folder = join(findPlaces(".").terraHome, `${kind}s`, name);
  if (stat(join(folder, `${kind}.json`))) {
    throw invalid(`${name} is installed already. First run: terra ext remove ${name}`);
  }
  if (isWithin(folder, source)) {
    throw invalid(`${source} holds Terra's own home. Give the extension's folder.`);
  }
  const taken = kind === "connector" && STATE.find((entry) => stat(join(source, entry)));
  if (taken) {
    throw invalid(
      `An installed connector keeps its state in ${taken}, so ${source} cannot bring one. Rename it.`,
    );
  }
  try {
    cpSync(`${source}/`, folder, {
      recursive: true,
      verbatimSymlinks: true,
      filter: (path) => path !== join(source, ".git"),
    });
    // A relative link that leaves the folder would dangle in the copy.
    for (const path of pathsBelow(folder)) {
      const [link, original] = [join(folder, path), join(source, path)];
      if (!stat(link)?.isSymbolicLink() || existsSync(link) || !existsSync(original)) continue;
      rmSync(link);
      cpSync(original, link, { recursive: true, dereference: true });
    }
  } catch (error) {
    removeCode(folder, kind);
    throw error;
  }
  const firstUse = connector ? `terra connect ${name}` : "terra";
  const next = kind === "connector" ? `terra connect ${name} setup` : firstUse;
  report(
    flags,
    { name, kind, folder },
    () => `Installed ${name}. It runs outside the sandbox, with your rights. Next: ${next}`,
  );
}

export function remove(name: string, flags: CommonFlags): void {
  const places = findPlaces(".");
  // By its folder's name too, so that one with a broken manifest can go.
  const isCalled = (manifest: string) => {
    try {
      return basename(dirname(manifest)) === name || readManifest(manifest).name === name;
    } catch {
      return false;
    }
  };
  const removed = ["extension", "connector"].flatMap((kind) =>
    foldersWith(join(places.terraHome, `${kind}s`), `${kind}.json`)
      .filter((folder) => isCalled(join(folder, `${kind}.json`))).map((folder) => ({
        kind,
        folder,
      }))
  );
  if (removed.length === 0) {
    throw invalid(`${name} is not installed in ${places.terraHome}. See: terra ext list`);
  }
  for (const { folder, kind } of removed) removeCode(folder, kind);
  report(
    flags,
    { name, removed },
    () => `Removed ${name}. Its settings, secrets and data stay in ${places.terraHome}.`,
  );
}

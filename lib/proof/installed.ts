// Installed packages lie in ignored folders, where checkpoints do not look, and no view can show
// them as they were.
import { readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { isWithin, stat } from "../base/mod.ts";
import { realPath } from "../config/mod.ts";
import type { Tree } from "../workspace/mod.ts";

const CODE = /\.([cm]?js|py|pth)$/;
const MOST_LOOKED_AT = 500_000;
/** Each package manager rewrites one of these as it ends. */
const INSTALL_MARKS = [".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml"];

const namesIn = (folder: string) => stat(folder)?.isDirectory() ? readdirSync(folder) : [];

/** A file in a package manager's store gets a new `ctime` whenever another project links to it. */
function changedAt(path: string): number {
  const info = stat(path);
  if (!info) return 0;
  return info.isFile() && info.nlink > 1 ? info.mtimeMs : info.ctimeMs;
}

/**
 * The code below `folder` that changed after `since`. Caches, which tools keep in dot folders, are
 * passed over.
 */
function freshCode(folder: string, since: number): string[] {
  const fresh: string[] = [];
  const pending = [folder];
  let lookedAt = 0;
  for (let next = pending.pop(); next && lookedAt < MOST_LOOKED_AT; next = pending.pop()) {
    for (const entry of readdirSync(next, { withFileTypes: true })) {
      const path = join(next, entry.name);
      if (entry.isDirectory() && (!entry.name.startsWith(".") || entry.name === ".pnpm")) {
        pending.push(path);
      } else if (CODE.test(entry.name) && ++lookedAt && changedAt(path) > since) fresh.push(path);
    }
  }
  return fresh;
}

interface Touched {
  edited: string[];
  /** A package manager has put something there. */
  installed: boolean;
}

/** An install writes a package whole, its manifest too. */
function inNodeModules(folder: string, since: number): Touched {
  const manifestOf = (path: string) =>
    `${/.*\/node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0]}/package.json`;
  const fresh = freshCode(folder, since);
  const edited = fresh.filter((path) => (stat(manifestOf(path))?.ctimeMs ?? 0) <= since);
  const lastInstall = Math.max(
    since,
    ...INSTALL_MARKS.map((name) => changedAt(join(folder, name))),
  );
  const isPlanted = (path: string) =>
    stat(path)?.isSymbolicLink()
      ? changedAt(path) > since && !isWithin(realPath(path, "/").real, dirname(folder))
      : changedAt(path) > lastInstall;
  const programs = namesIn(join(folder, ".bin")).map((name) => join(folder, ".bin", name));
  return {
    edited: [...edited, ...programs.filter(isPlanted)],
    installed: fresh.length > edited.length,
  };
}

/** An install lists what it wrote in a RECORD. */
function inVirtualEnvironment(folder: string, since: number): Touched {
  if (changedAt(join(folder, "pyvenv.cfg")) > since) return { edited: [], installed: true };
  const sites = namesIn(join(folder, "lib")).map((python) =>
    join(folder, "lib", python, "site-packages")
  ).filter((
    site,
  ) => stat(site));
  const recorded = new Set(sites.flatMap((site) => {
    const records = namesIn(site).map((name) => join(site, name, "RECORD")).filter((record) =>
      (stat(record)?.ctimeMs ?? 0) > since
    );
    return records.flatMap((record) => readFileSync(record, "utf8").split("\n")).map((line) =>
      resolve(site, line.split(",")[0] ?? "")
    );
  }));
  const programs = namesIn(join(folder, "bin")).map((name) => join(folder, "bin", name));
  const fresh = [
    ...sites.flatMap((site) => freshCode(site, since)),
    ...programs.filter((path) => changedAt(path) > since),
  ];
  return { edited: fresh.filter((path) => !recorded.has(path)), installed: recorded.size > 0 };
}

/**
 * What has happened to the workspace's installed packages since a time. Paths are relative to the
 * workspace.
 */
export function installedSince(tree: Tree, since: number): Touched {
  const found = tree.walk().flatMap(({ ignoredFolders }) => ignoredFolders).map((path) =>
    tree.absolute(path)
  ).flatMap(
    (folder) => {
      if (basename(folder) === "node_modules") return inNodeModules(folder, since);
      return stat(join(folder, "pyvenv.cfg")) ? inVirtualEnvironment(folder, since) : [];
    },
  );
  return {
    edited: found.flatMap(({ edited }) => edited).map((path) =>
      relative(tree.policy.workspace, path)
    ),
    installed: found.some(({ installed }) => installed),
  };
}

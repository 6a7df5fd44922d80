import { type Dirent, readdirSync, readFileSync, type Stats } from "node:fs";
import { basename, dirname, join } from "node:path";
import ignore, { type Ignore } from "ignore";
import { codeOf, foldersAbove, hashOf, isWithin, stat, TerraError } from "../base/mod.ts";
import { isVisible, type PathPolicy } from "../config/mod.ts";
import { type Git, gitFoldersOf } from "../git/mod.ts";
import type { Guarded } from "../sandbox/mod.ts";
import { CACHE_FOLDER, DEPENDENCY_FOLDER, isRegenerated } from "./folders.ts";
import { isPlainName, nameFrom, nativePath } from "./names.ts";

const MAX_FILES = 500_000;
/**
 * A change in the same clock tick as a look may leave the same time, so a time this fresh is not
 * relied on.
 */
export const RACY_MS = 20;

/** How far into build output Terra looks for hidden and protected files. */
const IGNORED_DEPTH = 2;
const MOST_DATA_ENTRIES = 20_000;

interface IgnoreRules {
  base: string;
  stamp: number;
  matcher: Ignore;
  parent: IgnoreRules | undefined;
}

/** One folder's entries. Paths are relative to the workspace. */
export interface Listing {
  folder: string;
  files: string[];
  ignoredFiles: string[];
  folders: string[];
  ignoredFolders: string[];
}

interface CachedListing extends Listing {
  stamp: number;
  inode: number | undefined;
  inherited: IgnoreRules | undefined;
  rules: IgnoreRules | undefined;
}

/** When each file that is not ignored last changed. */
export type Stamps = ReadonlyMap<string, number | undefined>;

export const fingerprintOf = (stamps: Stamps): string =>
  hashOf([...stamps].map(([path, time]) => `${path} ${time}`).join("\0"));

export const differingPaths = (one: Stamps, other: Stamps): string[] =>
  [...new Set([...one.keys(), ...other.keys()])].filter((path) =>
    one.get(path) !== other.get(path)
  );

const below = (folder: string, name: string) => folder ? `${folder}/${name}` : name;

function ignored(rules: IgnoreRules | undefined, path: string): boolean {
  for (let level = rules; level; level = level.parent) {
    const { ignored, unignored } = level.matcher.test(
      level.base ? path.slice(level.base.length + 1) : path,
    );
    if (ignored || unignored) return ignored;
  }
  return false;
}

function entriesOf(folder: string): [string, Dirent | Stats][] {
  try {
    const entries = readdirSync(nativePath(folder), { withFileTypes: true });
    if (entries.every(({ name }) => isPlainName(name))) {
      return entries.map((entry) => [entry.name, entry]);
    }
    return readdirSync(nativePath(folder), "buffer").map((bytes) => nameFrom(Buffer.from(bytes)))
      .flatMap((name) => {
        const info = stat(nativePath(`${folder}/${name}`));
        return info ? [[name, info]] : [];
      });
  } catch (error) {
    if (["ENOENT", "ENOTDIR", "EACCES", "ENAMETOOLONG"].includes(codeOf(error) ?? "")) return [];
    throw error;
  }
}

/**
 * The workspace's names, with git's ignore rules applied. A folder is read again only when it has
 * changed.
 */
export class Tree {
  readonly #listings = new Map<string, CachedListing>();
  /** By folder: the entries there that the sandbox must know of. */
  readonly #special = new Map<string, string[]>();
  readonly #trackedFolders = new Set<string>();
  #excludes: IgnoreRules | undefined;
  #ignoredAtFirst: string[] | undefined;

  constructor(readonly policy: PathPolicy, readonly git: Git) {}

  absolute(path: string): string {
    return below(this.policy.workspace, path);
  }

  #rules(file: string, base: string, parent: IgnoreRules | undefined): IgnoreRules | undefined {
    const info = stat(nativePath(file));
    if (!info?.isFile() || info.size > 1_000_000) return parent;
    const matcher = ignore({ ignorecase: false, allowRelativePaths: true }).add(
      readFileSync(nativePath(file), "utf8"),
    );
    return {
      base,
      stamp: Date.now() - info.ctimeMs > RACY_MS ? info.ctimeMs : NaN,
      matcher,
      parent,
    };
  }

  #list(folder: string, inherited: IgnoreRules | undefined): CachedListing {
    const absolute = folder ? this.absolute(folder) : this.policy.workspace;
    const { ctimeMs: changed = NaN, ino: inode } = stat(nativePath(absolute)) ?? {};
    const cached = this.#listings.get(folder);
    const ignoreFile = `${absolute}/.gitignore`;
    const hadRules = cached?.inherited === inherited && cached?.rules !== inherited;
    const sameRules = hadRules && cached?.rules?.stamp === stat(nativePath(ignoreFile))?.ctimeMs;
    const isUnchanged = cached?.stamp === changed && cached.inode === inode;
    if (isUnchanged && cached.inherited === inherited && (sameRules || !hadRules)) return cached;

    const stamp = Date.now() - changed > RACY_MS ? changed : NaN;
    const entries = entriesOf(absolute);
    const hasRules = entries.some(([name]) => name === ".gitignore");
    const rules = sameRules
      ? cached?.rules
      : hasRules
      ? this.#rules(ignoreFile, folder, inherited)
      : inherited;
    const listing: CachedListing = {
      folder,
      stamp,
      inode,
      inherited,
      rules,
      files: [],
      ignoredFiles: [],
      folders: [],
      ignoredFolders: [],
    };
    const special: string[] = [];
    const guardedAlready = folder !== "" && this.policy.guardOf(folder, true);
    for (const [name, entry] of entries) {
      const path = below(folder, name);
      const isFolder = entry.isDirectory();
      const guard = this.policy.guardOf(path, isFolder);
      const isSpecial = guard
        ? guard !== guardedAlready && guard !== "store"
        : this.policy.mayBeHidden(path);
      if (isSpecial) special.push(path);
      if (guard === "git" || guard === "store" || /^\.terra-\w{12}\.tmp$/.test(name)) continue;
      if (isFolder) {
        const skipped = CACHE_FOLDER.test(name) || DEPENDENCY_FOLDER.test(name) ||
          ignored(rules, `${path}/`);
        const covered = !skipped || guard === "terra" || guard === "protected" ||
          this.#trackedFolders.has(path);
        (covered ? listing.folders : listing.ignoredFolders).push(path);
        if (!covered && !guard) special.push(...this.#guardedInside(path, IGNORED_DEPTH));
      } else if (entry.isFile() || entry.isSymbolicLink()) {
        (!this.git.tracked.has(path) && ignored(rules, path) ? listing.ignoredFiles : listing.files)
          .push(path);
      }
    }
    if (special.length > 0) this.#special.set(folder, special);
    else this.#special.delete(folder);
    this.#listings.set(folder, listing);
    return listing;
  }

  /** Whether an ignored folder is guarded, or holds something that is. */
  holdsGuarded(folder: string): boolean {
    return Boolean(this.policy.guardOf(folder, true)) ||
      this.#guardedInside(folder, IGNORED_DEPTH).length > 0;
  }

  #guardedInside(folder: string, depth: number): string[] {
    if (depth === 0 || CACHE_FOLDER.test(folder) || DEPENDENCY_FOLDER.test(folder)) return [];
    return entriesOf(this.absolute(folder)).slice(0, 2000).flatMap(([name, entry]) => {
      const path = below(folder, name);
      if (this.policy.guardOf(path, entry.isDirectory())) return [path];
      return entry.isDirectory() ? this.#guardedInside(path, depth - 1) : [];
    });
  }

  #prepare(): void {
    if (this.#listings.size > 0) return;
    for (const path of this.git.tracked) {
      for (
        let folder = dirname(path);
        folder !== "." && !this.#trackedFolders.has(folder);
        folder = dirname(folder)
      ) {
        this.#trackedFolders.add(folder);
      }
    }
    const common = this.git.folders.at(-1);
    if (common && this.git.top === this.policy.workspace) {
      this.#excludes = this.#rules(join(common, "info/exclude"), "", undefined);
    }
  }

  #listAlong(folder: string): CachedListing {
    this.#prepare();
    if (!folder) return this.#list("", this.#excludes);
    const parent = this.#listAlong(folder.includes("/") ? dirname(folder) : "");
    // Whoever names an ignored folder wants to see into it.
    return this.#list(folder, parent.ignoredFolders.includes(folder) ? undefined : parent.rules);
  }

  /** The listings of `start` and of every folder below it that is not ignored. */
  walk(start = ""): Listing[] {
    const listings = [this.#listAlong(start)];
    let files = 0;
    for (const listing of listings) {
      files += listing.files.length + listing.ignoredFiles.length;
      if (files > MAX_FILES) {
        throw new TerraError(
          "The workspace has more than 500,000 files. Add the generated ones to .gitignore.",
        );
      }
      for (const folder of listing.folders) listings.push(this.#list(folder, listing.rules));
    }
    if (start === "") {
      this.#ignoredAtFirst ??= listings.flatMap((
        { ignoredFiles, ignoredFolders },
      ) => [...ignoredFiles, ...ignoredFolders]);
    }
    return listings;
  }

  /** What git ignored when the session first looked, whatever its rules say since. */
  get ignoredAtFirst(): readonly string[] {
    return this.#ignoredAtFirst ?? [];
  }

  /**
   * The ignored folders in `listings` that no tool could make again, each with its own listings.
   * Those of a folder with too many entries are `undefined`.
   */
  dataFolders(listings: readonly Listing[]): Map<string, Listing[] | undefined> {
    const isData = (folder: string) =>
      !isRegenerated(this.absolute(folder)) && !this.policy.guardOf(folder, true);
    const listingsOf = (top: string) => {
      const own = [this.#list(top, undefined)];
      let entries = 0;
      for (const { files, ignoredFiles, folders, ignoredFolders, rules } of own) {
        entries += files.length + ignoredFiles.length + folders.length + ignoredFolders.length;
        if (entries > MOST_DATA_ENTRIES) return undefined;
        for (const folder of folders) own.push(this.#list(folder, rules));
        for (const folder of ignoredFolders.filter(isData)) own.push(this.#list(folder, undefined));
      }
      return own;
    };
    const tops = listings.flatMap(({ ignoredFolders }) => ignoredFolders).filter(isData);
    return new Map(tops.map((top) => [top, listingsOf(top)]));
  }

  /** What is in one folder, neither ignored nor hidden. Folders come first, with a slash. */
  namesIn(folder: string): string[] {
    const { folders, files } = this.#listAlong(folder);
    const names = (paths: string[], isFolder: boolean) =>
      paths.filter((path) => isVisible(this.policy.guardOf(path, isFolder)))
        .map((path) => basename(path) + (isFolder ? "/" : "")).sort();
    return [...names(folders, true), ...names(files, false)];
  }

  /** The files that a search should see: neither ignored nor hidden. */
  visibleFiles(start = ""): string[] {
    const visible = (path: string) => isVisible(this.policy.guardOf(path));
    const isPlain = (folder: string) =>
      !this.#special.has(folder) && !(folder && this.policy.guardOf(folder, true));
    return this.walk(start)
      .flatMap(({ folder, files }) => isPlain(folder) ? files : files.filter(visible)).sort();
  }

  stamps(): Stamps {
    const paths = this.walk().flatMap(({ files }) => files).sort();
    return new Map(paths.map((path) => [path, stat(nativePath(this.absolute(path)))?.ctimeMs]));
  }

  /** Differs whenever any file that is not ignored has changed, whoever changed it. */
  fingerprint(): string {
    return fingerprintOf(this.stamps());
  }

  /** Whether the project's own ignore rules keep a file out of a commit. */
  isIgnored(path: string): boolean {
    const folder = path.includes("/") ? dirname(path) : "";
    if (this.git.tracked.has(path)) return false;
    return Boolean(folder && this.ignoredFolderOf(folder)) ||
      this.#listAlong(folder).ignoredFiles.includes(path);
  }

  /** The submodule, or other repository, that holds `path`. */
  repositoryAround(path: string): string | undefined {
    return foldersAbove(path).find((folder) =>
      this.git.tracked.has(folder) || stat(this.absolute(`${folder}/.git`))
    );
  }

  /** The ignored folder that holds `path`, or is `path`. */
  ignoredFolderOf(path: string): string | undefined {
    let folder = "";
    for (const name of path.split("/")) {
      const { ignoredFolders, folders } = this.#listAlong(folder);
      folder = below(folder, name);
      if (ignoredFolders.includes(folder)) return folder;
      if (!folders.includes(folder)) break;
    }
    return undefined;
  }

  /** A secret may have appeared anywhere since the last command. */
  guardedNow(cwd: string): Guarded {
    if (!isWithin(this.policy.settings.home, this.policy.workspace)) this.dataFolders(this.walk());
    return this.guarded(cwd);
  }

  /**
   * What the kernel must guard: as of the last walk, and as of now in `cwd` and the folders above
   * it.
   */
  guarded(cwd: string): Guarded {
    const { policy, git } = this;
    const { workspace, settings } = policy;
    if (!this.#ignoredAtFirst && !isWithin(settings.home, workspace)) this.walk();
    this.#listAlong(isWithin(cwd, workspace) ? cwd.slice(workspace.length + 1) : "");
    const guarded: Guarded = {
      hidden: [],
      exposed: [],
      readOnly: [],
      gitFolders: [...git.folders],
      terraFolders: [],
      ignored: this.ignoredAtFirst,
    };
    const literal = [...settings.protected, ...settings.hidden].filter((pattern) =>
      !/[*?[!]|\.\./.test(pattern)
    )
      .map((pattern) => pattern.replace(/^\.?\/|\/$/g, ""));
    for (const path of new Set([...[...this.#special.values()].flat(), ...literal])) {
      const absolute = this.absolute(path);
      const info = isPlainName(path) ? stat(absolute) : undefined;
      const guard = info && policy.guardOf(path, info.isDirectory());
      // A link cannot be mounted over, so what it points to is.
      const target = info?.isSymbolicLink() ? policy.describe(absolute).real : absolute;
      if (guard === "hidden") guarded.hidden.push(target);
      else if (guard === "terra") guarded.terraFolders.push(absolute);
      else if (guard === "git" && info?.isDirectory()) guarded.gitFolders.push(absolute);
      else if (guard) guarded.readOnly.push(target);
      if (guard === "exposed") guarded.exposed.push(target);
      if (guard === "git" && info?.isFile()) {
        guarded.gitFolders.push(
          ...gitFoldersOf(dirname(absolute)).filter((folder) => isWithin(folder, workspace)),
        );
      }
    }
    for (const [path, guard] of settings.literalGuards) {
      if (guard !== "hidden") guarded.readOnly.push(path);
      else if (stat(path)) guarded.hidden.push(path);
    }
    guarded.gitFolders = [...new Set(guarded.gitFolders)].sort();
    return guarded;
  }
}

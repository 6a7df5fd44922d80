import {
  chmodSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { isWithin, Lease, pathsBelow, removeTree, stat } from "../base/mod.ts";
import { CACHES, type PathPolicy, realPath } from "../config/mod.ts";

const UNUSED_FOR_MS = 30 * 86_400_000;
/** The folder for caches that are moved by a variable. */
const SPARE = "spare";
const KEEP_MARK = "keep";
const SOURCE = /\.([cm]?js|ts|py|rb|php|go|rs|c|cc|cpp|h|hpp|java|jar|sh|lua)$/;
/** The clock of file times lags behind the true one by up to a tick. */
const TICK_MS = 20;

/** How the user's caches are made writable, best first. Only a `lasting` layer can be kept. */
const LAYERINGS = ["lasting", "passing", "none"] as const;
export type Layering = typeof LAYERINGS[number];

/** Where a cache's downloads go: the user's folder, and the name of the project's own. */
interface DownloadFolder {
  cache: string;
  users: string;
  own: string;
}

const made = (folder: string) => (mkdirSync(folder, { recursive: true, mode: 0o700 }), folder);
/** It has a folder for each cache of which only parts are the user's. */
function madeSpare(folder: string): string {
  for (const { path, parts } of CACHES) if (parts) made(join(folder, path));
  return folder;
}

const layerName = (cache: string) => cache.replaceAll("/", "_");

/**
 * Moves the entries of `from` into `to`. It follows no link, and passes over the marks of removed
 * files.
 */
function mergeInto(from: string, to: string): void {
  for (const folder of [from, to]) chmodSync(folder, 0o700);
  for (const entry of readdirSync(from, { withFileTypes: true })) {
    const [source, target] = [join(from, entry.name), join(to, entry.name)];
    if (entry.isDirectory() && stat(target)?.isDirectory()) mergeInto(source, target);
    else if (!entry.isCharacterDevice()) {
      if (entry.isDirectory()) chmodSync(source, 0o700);
      removeTree(target);
      renameSync(source, target);
    }
  }
}

/**
 * A session's writes to the build caches go to a layer of its own. If it downloaded something with
 * the user's leave, the next session adds that layer to what the project keeps. The user's own
 * caches are never written to.
 */
export class Caches {
  readonly #root: string;
  readonly #kept: string;
  readonly #layer: string;
  readonly #opened = Date.now() - TICK_MS;
  readonly #downloads: [from: number, to: number][] = [];
  #lease: Lease | undefined;
  #layering: Layering = process.platform === "linux" ? "lasting" : "none";

  constructor(private readonly policy: PathPolicy, project: string) {
    this.#root = join(policy.settings.terraHome, "caches");
    this.#kept = join(this.#root, project);
    this.#layer = join(this.#root, `${project}.${crypto.randomUUID().slice(0, 8)}`);
  }

  get layering(): Layering {
    return this.#layering;
  }

  /** Does with less, since the system refused this layering. Returns whether there was less. */
  stepDown(to = LAYERINGS[LAYERINGS.indexOf(this.#layering) + 1]): boolean {
    const isLess = to !== undefined && to !== this.#layering;
    if (isLess) this.#layering = to;
    return isLess;
  }

  async open(): Promise<void> {
    this.#lease = await Lease.take(this.#layer);
    if (stat(this.#kept)) utimesSync(this.#kept, new Date(), new Date());
    // Another session may be at the same work, and a cache is no reason not to start.
    await this.#tidy().catch(() => {});
  }

  /** Adds the layers of ended sessions to their projects' own, and removes unused projects'. */
  async #tidy(): Promise<void> {
    const isLayer = (name: string) => name.includes(".");
    for await (using layer of Lease.abandoned(this.#root, isLayer)) {
      if (!stat(join(layer.path, KEEP_MARK))) continue;
      mergeInto(join(layer.path, "upper"), made(layer.path.replace(/\.\w+$/, "")));
    }
    for (const name of readdirSync(this.#root).filter((one) => !isLayer(one))) {
      const folder = join(this.#root, name);
      if (Date.now() - statSync(folder).mtimeMs > UNUSED_FOR_MS) removeTree(folder);
    }
  }

  /** The user's caches that exist, and lie apart from the workspace. */
  #present(): { path: string; real: string; downloads?: string[] }[] {
    const { workspace, settings: { home } } = this.policy;
    return CACHES.map((cache) => ({ ...cache, ...realPath(cache.path, home) }))
      .filter(({ real, info }) =>
        info?.isDirectory() && !isWithin(workspace, real) && !isWithin(real, workspace)
      );
  }

  /** The real paths of those that commands can write to. */
  get overlaid(): string[] {
    return this.layering === "none" ? [] : this.#present().map(({ real }) => real);
  }

  #overlay(name: string, users: string, target: string): string[] {
    const kept = join(this.#kept, name);
    const sources = [users, ...stat(kept) ? [kept] : []].flatMap((
      folder,
    ) => ["--overlay-src", folder]);
    if (this.layering === "passing") return [...sources, "--tmp-overlay", target];
    return [
      ...sources,
      "--overlay",
      made(join(this.#layer, "upper", name)),
      made(join(this.#layer, "work", name)),
      target,
    ];
  }

  /** bubblewrap's arguments for the overlays, and for the spare folder at `spare`. */
  mounts(spare: string): string[] {
    const own = this.layering === "lasting"
      ? this.#overlay(SPARE, madeSpare(join(this.#layer, "empty")), spare)
      : ["--bind", this.spareFolder(), spare];
    const layered = this.layering === "none" ? [] : this.#present();
    return [
      ...own,
      ...layered.flatMap(({ path, real }) => this.#overlay(layerName(path), real, real)),
    ];
  }

  /** With no layer, every write to it is kept. */
  spareFolder(): string {
    return madeSpare(join(this.#kept, SPARE));
  }

  #downloadFolders(): DownloadFolder[] {
    return (this.layering === "none" ? this.#present() : []).flatMap((
      { path, real, downloads = [] },
    ) =>
      downloads.map((name) => ({
        cache: path,
        users: join(real, name),
        own: layerName(`own/${path}/${name}`),
      }))
    );
  }

  /**
   * With no overlays, the project's own folders that stand in for the user's, by their names in the
   * spare folder.
   */
  standIns(): DownloadFolder[] {
    return this.#downloadFolders().filter(({ users, own }) =>
      stat(join(this.#kept, SPARE, own))?.isDirectory() && stat(users)?.isDirectory()
    );
  }

  /**
   * Gives the project a folder of its own for each read-only one that `output` names. Returns
   * whether that is news.
   */
  standInFor(output: string): boolean {
    const named = this.#downloadFolders().filter(({ users, own }) =>
      output.includes(users) && !stat(join(this.#kept, SPARE, own))
    );
    for (const { own } of named) made(join(this.spareFolder(), own));
    return named.length > 0;
  }

  /** A command that began at that time, and has just ended, could reach the network. */
  noteDownload(began: number): void {
    this.#downloads.push([began - TICK_MS, Date.now()]);
  }

  /**
   * Source files that were changed outside any download, in a folder that a download made or the
   * user had. What a build unpacks or compiles goes to new folders, or is no source.
   */
  edited(): string[] {
    const wasDownloaded = (time = 0) =>
      this.#downloads.some(([from, to]) => time >= from && time <= to);
    const isLayered = this.layering === "lasting";
    const places = isLayered
      ? [{ path: SPARE, real: "" }, ...this.#present()].map(({ path, real }) => ({
        own: join(this.#layer, "upper", layerName(path)),
        below: [join(this.#kept, layerName(path)), real].filter(Boolean),
        shown: real || "(the project's cache)",
      }))
      : [{ own: join(this.#kept, SPARE), below: [], shown: "(the project's cache)" }];
    return places.flatMap(({ own, below, shown }) =>
      pathsBelow(own).filter((path) => {
        const info = SOURCE.test(path) ? stat(join(own, path)) : undefined;
        if (
          !info?.isFile() || info.ctimeMs < this.#opened || wasDownloaded(info.ctimeMs)
        ) return false;
        const original = below.map((folder) => join(folder, path)).find((file) =>
          stat(file)?.isFile()
        );
        // A link to a file, or a change of its mode, copies it into the layer as it is.
        if (original) return !readFileSync(original).equals(readFileSync(join(own, path)));
        const madeAt = stat(dirname(join(own, path)))?.birthtimeMs ?? 0;
        return !wasDownloaded(info.mtimeMs) && info.mtimeMs >= this.#opened &&
          (wasDownloaded(madeAt) || (!isLayered && madeAt < this.#opened));
      }).map((path) => join(shown, path))
    );
  }

  /** An edit must not outlast its session, so then nothing of the session's does. */
  #settle(): void {
    const hasEdits = this.#downloads.length > 0 && this.edited().length > 0;
    if (hasEdits && this.layering !== "lasting") removeTree(join(this.#kept, SPARE));
    const keeps = this.#downloads.length > 0 && !hasEdits && this.layering === "lasting";
    if (keeps) writeFileSync(join(this.#layer, KEEP_MARK), "");
  }

  close(): void {
    try {
      if (this.#lease) this.#settle();
    } catch { /* What cannot be looked through is not kept. */ }
    if (stat(join(this.#layer, KEEP_MARK))) this.#lease?.release();
    else this.#lease?.[Symbol.dispose]();
    this.#lease = undefined;
  }
}

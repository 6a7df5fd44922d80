// Home is closed to commands. This finds what they need of it all the same.
import { readdirSync, readFileSync } from "node:fs";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { isWithin, stat } from "../../base/mod.ts";
import { CACHES, TOOL_SETTINGS, TOOLCHAINS } from "./known.ts";
import { realPath } from "./real_path.ts";
import { locatesTools } from "./variables.ts";

/** What an installed language has beside its `bin`. */
const BESIDE_BIN = "lib lib64 libexec share include conf ssl pyvenv.cfg conda-meta".split(" ");
/** A folder with one of these is a whole toolchain, and nothing else. */
const TOOLCHAIN_MARKS = ["go.env", "jmods", "pyvenv.cfg", "conda-meta", "bin/flutter", "shims"];
/** They name folders that hold far more than tools. */
const TOO_WIDE = /^(PATH|HOME|XDG_\w+|GOPATH)$/;
const NAMED_BY_GIT =
  /^\s*(path|excludesfile|attributesfile|hookspath|template)\s*=\s*"?([^"\n]+)/gim;
const MOST_PROGRAMS = 500;

/** The folder that a toolchain is installed in, if `bin` is that toolchain's alone. */
function prefixOf(bin: string, home: string): string | undefined {
  const prefix = dirname(bin);
  const isShared = [home, join(home, ".local")].includes(prefix);
  return isShared || !/^(s?bin|shims|condabin)$/.test(basename(bin)) ? undefined : prefix;
}

/** A program is of no use without the libraries beside it. Any other path stands for itself. */
export function withItsToolchain(real: string, home: string): string {
  const prefix = prefixOf(dirname(real), home);
  const isInstalled = prefix &&
    [...BESIDE_BIN, ...TOOLCHAIN_MARKS].some((name) => stat(join(prefix, name)));
  return isInstalled ? prefix : real;
}

/** Real paths that exist, and the links on the way to them. */
export class Openings {
  readonly folders = new Set<string>();
  readonly caches = new Set<string>();
  readonly settings = new Set<string>();
  /** Each with its target. */
  readonly links = new Map<string, string>();

  constructor(private readonly home: string, workspace: string) {
    const { env } = process;
    for (const path of TOOLCHAINS) this.#open(path);
    for (const { path, parts = [""] } of CACHES) {
      for (const part of parts) this.#open(join(path, part), this.caches);
    }
    for (const path of TOOL_SETTINGS) this.#openSettings(path);
    for (const folder of (env.PATH ?? "").split(":").filter(isAbsolute)) this.#openPrograms(folder);
    for (const [name, value = ""] of Object.entries(env)) {
      const paths = locatesTools(name) && !TOO_WIDE.test(name) ? value.split(":") : [];
      for (const path of paths.filter(isAbsolute)) this.#open(path.replace(/\/\*$/, ""));
    }
    for (const path of env.GOPATH?.split(":") ?? []) this.#open(join(path, "pkg"));
    for (const name of [".venv", "venv"]) this.#openProgram(join(workspace, name, "bin/python"));
    for (const path of ["/etc/resolv.conf", "/run/current-system"]) this.#open(path);
  }

  /** Returns its real path, if it exists. */
  #open(path: string, kind = this.folders): string | undefined {
    const links = new Map<string, string>();
    try {
      const { real, info } = realPath(path, this.home, true, (...link) => links.set(...link));
      if (!info || isWithin(this.home, real)) return undefined;
      for (const link of links) this.links.set(...link);
      kind.add(real);
      return real;
    } catch {
      // A loop of links leads to nothing that could be shown.
      return undefined;
    }
  }

  #openSettings(path: string, depth = 0): void {
    const real = this.#open(path, this.settings);
    if (!real || !/git/.test(path) || depth > 2 || !stat(real)?.isFile()) return;
    for (const [, key = "", value = ""] of readFileSync(real, "utf8").matchAll(NAMED_BY_GIT)) {
      const named = resolve(
        dirname(resolve(this.home, path)),
        value.trim().replace(/^~/, this.home),
      );
      if (key.toLowerCase() === "path") this.#openSettings(named, depth + 1);
      else this.#open(named);
    }
  }

  #openPrefixOf(bin: string): void {
    const prefix = prefixOf(bin, this.home);
    if (!prefix) return;
    const isWhole = TOOLCHAIN_MARKS.some((mark) => stat(join(prefix, mark)));
    for (const name of isWhole ? [""] : BESIDE_BIN) this.#open(join(prefix, name));
  }

  #openProgram(path: string): void {
    const real = this.#open(path);
    if (!real || !isWithin(real, this.home)) return;
    this.#openPrefixOf(dirname(real));
  }

  #openPrograms(folder: string): void {
    const real = this.#open(folder);
    if (!real || !isWithin(real, this.home) || !stat(real)?.isDirectory()) return;
    this.#openPrefixOf(real);
    const links = readdirSync(real, { withFileTypes: true }).filter((entry) =>
      entry.isSymbolicLink()
    );
    for (const { name } of links.slice(0, MOST_PROGRAMS)) this.#openProgram(join(real, name));
  }

  has(real: string): boolean {
    return this.settings.has(real) ||
      [this.folders, this.caches].some((paths) =>
        paths.values().some((path) => isWithin(real, path))
      );
  }

  /** The hosts that the user's own tools download from. They may well be private. */
  registries(): string[] {
    const variables = Object.entries(process.env).flatMap(([name, value]) =>
      locatesTools(name) ? value ?? [] : []
    );
    const files = [...this.settings].filter((path) =>
      !/git/.test(basename(path)) && stat(path)?.isFile()
    );
    const text = [...variables, ...files.map((path) => readFileSync(path, "utf8"))].join("\n");
    return [...text.matchAll(/\bhttps?:\/\/[^\s"'<,|]+/g)].flatMap(([address]) => {
      const url = URL.parse(address);
      return url ? `${url.hostname}:${url.port || (url.protocol === "http:" ? 80 : 443)}` : [];
    });
  }
}

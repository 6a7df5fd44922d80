// The kinds of ignored folder that tools make, and can make again.
import { join } from "node:path";
import { stat } from "../base/mod.ts";

export const CACHE_FOLDER = /(^|\/)(__pycache__|\.(pytest|mypy|ruff)_cache)$/;
export const DEPENDENCY_FOLDER = /(^|\/)(node_modules|\.venv|\.tox)$/;

const BUILD_FOLDER =
  /(^|\/)(dist|build|target|out|obj|_build|coverage|htmlcov|[^/]*\.egg-info|cmake-build-[\w-]+|\.(next|nuxt|svelte-kit|turbo|nx|gradle|cache|parcel-cache|nyc_output|nox|hypothesis|build))$/;
/** Other managers' dependencies. */
const INSTALLED_FOLDER =
  /(^|\/)(vendor|vendor\/bundle|bower_components|Pods|deps|__pypackages__|bin|\.(yarn|bundle|terraform|pnpm-store|eggs|dart_tool|pixi|direnv|output|vercel|angular|docusaurus|expo|stack-work|zig-cache))$/;

/** A tool leaves one of these in a folder of its own, whatever that is called. */
const MARKS = ["CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt"];

/** Whether an ignored folder, by its real path, holds dependencies, a cache or build output. */
export function isRegenerated(folder: string): boolean {
  return [CACHE_FOLDER, DEPENDENCY_FOLDER, BUILD_FOLDER, INSTALLED_FOLDER].some((names) =>
    names.test(folder)
  ) ||
    MARKS.some((mark) => stat(join(folder, mark)));
}

/** Nobody means to deliver these, and no test rests on them. */
export const LITTER =
  /(^|\/)(\.DS_Store|\.coverage[^/]*|coverage\.xml|\.phpunit(\.result)?\.cache|\.eslintcache|\.rspec_status|nohup\.out|coverage|htmlcov|\.(idea|vscode|nyc_output|hypothesis))(\/|$)|\.(log|tmp|pid|bak|orig|swp|pyc)$/;

// tox's environments take a download to make, so only those that are there will do.
import type { PackageFolder } from "./package_folder.ts";

const FOR_TESTS = /^py(py)?\d*t?(-|$)|^3\.\d+t?(-|$)/;
const FOR_LINT =
  /^(lint(ing)?|style|flake8|ruff|black|isort|pylint|mypy|pyright|typing|types?|typecheck)$/;

/** Each file that may hold tox's settings, with what it calls the defaults of an environment. */
const SETTINGS: [file: string, mark: RegExp, defaults: string][] = [
  ["tox.ini", /^/, "testenv"],
  ["setup.cfg", /^\[tox:tox\]/m, "testenv"],
  ["pyproject.toml", /^legacy_tox_ini/m, "testenv"],
  ["pyproject.toml", /^\[tool\.tox\b/m, "tool.tox.env_run_base"],
  ["tox.toml", /^/, "env_run_base"],
];

/**
 * By default tox hands pip an sdist, and pip downloads the tools to build it on each run. A wheel
 * is built with the tools that tox already has.
 */
function packingOption(folder: PackageFolder, environment: string): string {
  const section = new RegExp(
    String.raw`^\[.*[:.]${RegExp.escape(environment)}\](\n(?!\[).*)*`,
    "m",
  );
  for (const [file, mark, defaults] of SETTINGS) {
    const text = folder.read(file);
    if (text === undefined || !mark.test(text)) continue;
    const installsNothing = /^skip_install *= *true/im.test(section.exec(text)?.[0] ?? "");
    return installsNothing || /^package *=/m.test(text) ? "" : ` -x ${defaults}.package=wheel`;
  }
  return "";
}

/** tox-uv builds the package on each run, and uv asks the index even for tools that it has. */
const offlinePrefix = (folder: PackageFolder, environment: string) =>
  /^uv *=/m.test(folder.read(`.tox/${environment}/pyvenv.cfg`) ?? "") ? "UV_OFFLINE=1 " : "";

export function toxCommands(folder: PackageFolder): { tests: string[]; lints: string[] } {
  const present = folder.list(".tox");
  const running = (name: string) =>
    `${offlinePrefix(folder, name)}tox -e ${name}${packingOption(folder, name)}`;
  return {
    tests: present.filter((name) => FOR_TESTS.test(name)).slice(0, 1).map(running),
    lints: present.filter((name) => FOR_LINT.test(name)).map(running),
  };
}

// How a project tests, lints and builds itself. Its own script or target beats a guess at a runner.
import { dirname } from "node:path";
import { isRecord, parseJson } from "../base/mod.ts";
import type { PackageFolder } from "./package_folder.ts";
import { toxCommands } from "./tox.ts";
import { launcherOf } from "./wrappers.ts";

export interface PackageCommands {
  tests: string[];
  lints: string[];
  /** What the tests may need to have been run first. */
  build?: string;
}

const LINT_NAMES =
  /^(lint|typecheck|type-check|check-types|check:types|test:types|types|tsc|mypy|phpstan|vet)$/;
/** A script of one of these names may do anything, so it counts only if it runs a linter. */
const MAY_LINT = /^(check|(check|lint):\w+|\w+:check|style|standard|eslint|cs|phpcs)$/;
const LINTER = /(^|[ /])(eslint|oxlint|xo|standardx?|gts|biome|prettier|tsc|phpcs|psalm)( |$)/;
const RUNS_SCRIPTS = /\b(p?npm|yarn|bun|run-[sp]|node --run)\b/;
const REWRITES_OR_WAITS = /--(watch|write|fix)(?![\w-])/;
const DECLARES_PROGRAMS = /^\[(project|tool\.poetry)\.scripts\]|\bconsole_scripts\b/m;
const PYTHON_SETTINGS = [
  "pyproject.toml",
  "setup.cfg",
  "setup.py",
  "pytest.ini",
  "tox.ini",
  "noxfile.py",
  "requirements.txt",
  "Makefile",
];
const LOCKFILES = {
  "pnpm-lock.yaml": "pnpm",
  "pnpm-workspace.yaml": "pnpm",
  "yarn.lock": "yarn",
  "bun.lock": "bun",
  "bun.lockb": "bun",
};

const has = (folder: PackageFolder, ...names: string[]) =>
  names.some((name) => folder.read(name) !== undefined);
const firstText = (folder: PackageFolder, ...names: string[]) =>
  names.map(folder.read).find((text) => text !== undefined);

export function manifestOf(text: string | undefined): Record<string, unknown> {
  const value = parseJson((text ?? "").replace(/^\ufeff/, ""));
  return isRecord(value) ? value : {};
}

function scriptsIn(text: string | undefined): Map<string, string> {
  const { scripts } = manifestOf(text);
  return new Map(
    Object.entries(isRecord(scripts) ? scripts : {}).map(([name, line]) => [name, String(line)]),
  );
}

/** A script's line, with those of the scripts that it names. */
function reachedFrom(start: string, scripts: Map<string, string>): Map<string, string> {
  const reached = new Map([[start, scripts.get(start) ?? ""]]);
  for (const line of reached.values()) {
    const calls = line.split(/&&|;/).filter((step) => RUNS_SCRIPTS.test(step));
    for (const word of calls.flatMap((call) => call.split(/[\s"']+(?:npm:)?/))) {
      const isNamed = (name: string) =>
        word.endsWith(":*") ? name.startsWith(word.slice(0, -1)) : name === word;
      for (const [name, other] of scripts) if (isNamed(name)) reached.set(name, other);
    }
  }
  return reached;
}

/** The lint scripts that the test script does not run by itself, and that do not rewrite files. */
function lintsBeside(scripts: Map<string, string>): string[] {
  const ofTest = new Map(
    ["pretest", "test", "posttest"].flatMap((name) => [...reachedFrom(name, scripts)]),
  );
  const testLines = [...ofTest.values()].join("\n");
  const lints = [...scripts].filter(([name, line]) => {
    const reached = reachedFrom(name, scripts);
    const isLint = LINT_NAMES.test(name) ||
      (MAY_LINT.test(name) && LINTER.test(line) && !reached.has("test"));
    const isRunByTest = ofTest.has(name) || testLines.includes(line);
    return isLint && !isRunByTest && !REWRITES_OR_WAITS.test([...reached.values()].join("\n"));
  }).map(([name]) => name);
  const isPartOfOther = (name: string) =>
    lints.some((other) => other !== name && reachedFrom(other, scripts).has(name));
  return lints.filter((name) => !isPartOfOther(name));
}

function packageManagerOf(folder: PackageFolder): string {
  const declared = /^(npm|pnpm|yarn|bun)@/.exec(
    String(manifestOf(folder.read("package.json")).packageManager),
  );
  return declared?.[1] ?? Object.entries(LOCKFILES).find(([name]) => folder.find(name))?.[1] ??
    "npm";
}

function ofJavaScript(folder: PackageFolder): PackageCommands {
  const scripts = scriptsIn(folder.read("package.json"));
  const manager = packageManagerOf(folder);
  const run = (name: string) =>
    name === "test" && manager !== "bun" ? `${manager} test` : `${manager} run ${name}`;
  const test = ["test", "test:unit"].find((name) =>
    !/^(echo |exit |$)|no test specified/.test(scripts.get(name) ?? "")
  );
  // It would wait for changes.
  const unattended = /react-scripts test/.test(scripts.get("test") ?? "") ? "CI=true " : "";
  return {
    tests: test ? [unattended + run(test)] : [],
    lints: lintsBeside(scripts).map(run),
    build: scripts.has("build") ? run("build") : undefined,
  };
}

function ofPhp(folder: PackageFolder): PackageCommands {
  const scripts = scriptsIn(folder.read("composer.json"));
  const own = ["test", "tests", "phpunit"].find((name) => scripts.has(name));
  const program = has(folder, "vendor/bin/phpunit") ? "vendor/bin/phpunit" : "phpunit";
  const guess = has(folder, "phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml") ? [program] : [];
  const [needed] = /\bvendor\/bin\/[\w.-]+/.exec(scripts.get(own ?? "") ?? "") ?? [];
  const givesWay = needed && !has(folder, needed) && has(folder, program) && guess.length > 0;
  return {
    tests: own && !givesWay ? [`composer run ${own}`] : guess,
    lints: lintsBeside(scripts).map((name) => `composer run ${name}`),
  };
}

/** The `bin` folder of the virtual environment, with its slash. */
function environmentOf(folder: PackageFolder): string | undefined {
  const mark = folder.find(".venv/pyvenv.cfg") ?? folder.find("venv/pyvenv.cfg");
  return mark && `${dirname(mark)}/bin/`;
}

function pythonTests(folder: PackageFolder, python: string, said: string): string {
  const bin = environmentOf(folder);
  const usesPytest = /\bpytest\b/.test(said) || has(folder, "conftest.py", "tests/conftest.py");
  const script = ["runtests.py", "tests/runtests.py"].find((name) => has(folder, name));
  if (!usesPytest && script) return `${python} ${script}`;
  if (has(folder, "manage.py") && !/DJANGO_SETTINGS_MODULE|pytest-django/.test(said)) {
    return `${python} manage.py test`;
  }
  const [django] = /-m django test\b[^\n{]*/.exec(said) ?? [];
  const settings = /DJANGO_SETTINGS_MODULE ?= ?([\w.]+)/.exec(said)?.[1];
  if (!usesPytest && django) {
    return `${python} ${django.trim()}${
      settings && !django.includes("--settings") ? ` --settings=${settings}` : ""
    }`;
  }
  const lacksPytest = bin && !has(folder, `${bin}pytest`);
  const [unittest] = /-m unittest\b[\w ./-]*/.exec(said) ?? (lacksPytest ? ["-m unittest"] : []);
  return `${python} ${!usesPytest && unittest ? unittest.trim() : "-m pytest"}`;
}

/** Tests may call the project's programs by name, and another version may be on the PATH. */
function pythonIn(bin: string | undefined, said: string): string {
  if (!bin) return "python3";
  return DECLARES_PROGRAMS.test(said) ? `. ${bin}activate && python` : `${bin}python`;
}

function ofPython(folder: PackageFolder): PackageCommands {
  const bin = environmentOf(folder);
  const said = PYTHON_SETTINGS.map(folder.read).join("\n");
  const program = (name: string) => bin && has(folder, bin + name) ? bin + name : name;
  const mypy = `${said}\n${firstText(folder, "mypy.ini", ".mypy.ini")}`;
  const lints = [
    (/^\[tool\.ruff/m.test(said) || has(folder, "ruff.toml", ".ruff.toml")) &&
    `${program("ruff")} check .`,
    /^\[(tool\.)?mypy\]/m.test(mypy) &&
    `${program("mypy")}${/^(files|packages) ?=/m.test(mypy) ? "" : " ."}`,
    (/^\[flake8\]/m.test(said) || has(folder, ".flake8")) &&
    `${program("flake8")} --extend-exclude .venv,venv`,
  ];
  const tox = bin ? { tests: [], lints: [] } : toxCommands(folder);
  return {
    tests: tox.tests.length > 0 ? tox.tests : [pythonTests(folder, pythonIn(bin, said), said)],
    lints: tox.lints.length > 0 ? tox.lints : lints.filter((lint) => lint !== false),
  };
}

function ofRuby(folder: PackageFolder): PackageCommands {
  // `bundle install` always leaves this file. Without it, the gems came some other way.
  const bundled = has(folder, "Gemfile") && folder.find("Gemfile.lock") ? "bundle exec " : "";
  const rakefile = folder.read("Rakefile") ?? "";
  const tasks = {
    test: /TestTask\.(new|create)(?![( ]+[:"'](?!test\b))|task[ (]+(:test\b|test:|["']test["'])/,
    spec: /RSpec::Core::RakeTask|task[ (]+(:spec\b|spec:)/,
  };
  const [task] = Object.entries(tasks).find(([, defined]) => defined.test(rakefile)) ?? [];
  const guess = has(folder, ".rspec", "spec/spec_helper.rb") ? [`${bundled}rspec`] : [];
  const rails = has(folder, "bin/rails") && guess.length === 0 ? ["bin/rails test"] : guess;
  return {
    tests: task ? [`${bundled}rake ${task}`] : rails,
    lints: has(folder, ".rubocop.yml") ? [`${bundled}rubocop`] : [],
  };
}

function ofCompiled(folder: PackageFolder): PackageCommands {
  const wrapped = (program: "mvn" | "gradle") => `${launcherOf(program, folder)} test`;
  // Only the outermost build file of Maven or Gradle stands for a build.
  const isModule = (name: string) => folder.find(`../${name}`) !== undefined;
  const cmake = "cmake -S . -B build && cmake --build build && ctest --test-dir build";
  const tests = [
    has(folder, "go.mod") && "go test ./...",
    /^\[package\]/m.test(folder.read("Cargo.toml") ?? "") && "cargo test",
    has(folder, "pom.xml") && !isModule("pom.xml") && wrapped("mvn"),
    has(folder, "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts") &&
    !has(folder, "pom.xml") &&
    !isModule("settings.gradle") && !isModule("settings.gradle.kts") && wrapped("gradle"),
    /enable_testing|include\s*\(\s*CTest/i.test(folder.read("CMakeLists.txt") ?? "") &&
    !isModule("CMakeLists.txt") && cmake,
  ];
  const hasGoLinter = has(folder, "go.mod") && has(folder, ".golangci.yml", ".golangci.yaml");
  return {
    tests: tests.filter((test) => test !== false),
    lints: hasGoLinter ? ["golangci-lint run"] : [],
  };
}

/** The targets of a makefile or a justfile, or a script that is there to run the tests. */
function ofTaskRunner(folder: PackageFolder): PackageCommands {
  const files = {
    make: firstText(folder, "GNUmakefile", "makefile", "Makefile"),
    just: firstText(folder, "justfile", "Justfile", ".justfile"),
  };
  const targets = Object.entries(files).flatMap(([program, text = ""]) =>
    [...text.matchAll(/^@?([\w-]+)(?: +[*+]?\w+(?:=\S+)?)* *:(?!=).*((?:\n+[ \t].*)*)/gm)]
      // The sandbox has no container engine, and no network to install from.
      .filter(([, , recipe = ""]) =>
        !/\b(docker|podman|pre-commit|tox|pip3? install)\b/.test(recipe)
      )
      .map(([, name = ""]) => ({ name, command: `${program} ${name}` }))
  );
  const test =
    ["test", "tests", "check"].flatMap((name) =>
      targets.find((target) => target.name === name) ?? []
    )[0];
  const bin = environmentOf(folder);
  const activated = (command: string) => bin ? `. ${bin}activate && ${command}` : command;
  return {
    tests: test ? [activated(test.command)] : [],
    lints: [
      ...new Set(
        targets.filter(({ name }) => LINT_NAMES.test(name)).map(({ command }) =>
          activated(command)
        ),
      ),
    ],
  };
}

export function commandsOf(folder: PackageFolder): PackageCommands {
  const isPython = has(
    folder,
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "pytest.ini",
    "tox.ini",
    "tox.toml",
    "manage.py",
    "requirements.txt",
  );
  const scripts = [ofJavaScript(folder), ofPhp(folder)];
  const others = [...isPython ? [ofPython(folder)] : [], ofRuby(folder), ofCompiled(folder)];
  const targets = ofTaskRunner(folder);
  const pick = (kind: "tests" | "lints") => {
    const [own, guessed] = [scripts, others].map((all) =>
      all.flatMap((commands) => commands[kind])
    ) as [string[], string[]];
    // Beside a package's script alone, a target of the same name only calls it.
    const isWanted = guessed.length > 0 || own.length === 0;
    // A target would not find the tools that are installed only in tox's environments.
    const needsTox = guessed.some((command) => /(^| )tox -e /.test(command));
    const targetsServe = targets[kind].length > 0 && isWanted && !needsTox;
    return [...own, ...targetsServe ? targets[kind] : guessed];
  };
  return { tests: pick("tests"), lints: pick("lints"), build: scripts[0]?.build };
}

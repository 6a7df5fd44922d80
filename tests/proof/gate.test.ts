import { expect, test } from "bun:test";
import { checksFor, describeCheck, projectGate } from "../../lib/proof/gate.ts";
import { packageFolder } from "../../lib/workspace/packages.ts";
import { launcherOf } from "../../lib/workspace/wrappers.ts";
import { workspaceOf } from "../support/executor.ts";
import { tempProject } from "../support/project.ts";

const npm = (manifest) => JSON.stringify({ scripts: { test: "node --test" }, ...manifest });
const PY_TEST = { "tests/test_a.py": "" };

/** The checks that a change to `path` calls for, as they are shown. */
async function checksOn(files, path) {
  using project = tempProject(files);
  const gate = projectGate(await workspaceOf(project));
  return checksFor(gate, [path]).map((check) =>
    describeCheck(check) + (check.guard ? " [guard]" : "")
  );
}

test.each([
  ["Django's manage.py", { "manage.py": "", ...PY_TEST }, "a.py", ["python3 manage.py test"]],
  [
    "a Makefile's target beside pyproject.toml",
    {
      "pyproject.toml": "",
      "Makefile": "test:\n\tpython3 -m unittest\n",
      ...PY_TEST,
    },
    "a.py",
    ["make test"],
  ],
  ["a Rakefile", { "Rakefile": "Rake::TestTask.new\n" }, "lib/a.rb", ["rake test"]],
  [
    "what tox runs",
    { "tox.ini": "[testenv]\ncommands = python -m unittest\n", ...PY_TEST },
    "a.py",
    [
      "python3 -m unittest",
    ],
  ],
  ["pytest, where tox names it", { "tox.ini": "deps = pytest\n", ...PY_TEST }, "a.py", [
    "python3 -m pytest",
  ]],
  [
    "tox's environments that are there, and no target that installs",
    {
      ".gitignore": ".tox",
      "tox.ini":
        "[testenv]\n[testenv:lint]\nskip_install = true\n[testenv:format]\n[testenv:mypy]\n",
      "ruff.toml": "",
      "Makefile": "test:\n\tpytest\n",
      ".tox/py311/pyvenv.cfg": "",
      ".tox/lint/pyvenv.cfg": "",
      ".tox/format/pyvenv.cfg": "",
      ...PY_TEST,
    },
    "a.py",
    ["tox -e py311 -x testenv.package=wheel", "tox -e lint"],
  ],
  [
    "tox as it is, where the project says how it is packed",
    {
      ".gitignore": ".tox",
      "pyproject.toml": '[tool.tox.env_run_base]\npackage = "editable"\n',
      ".tox/py311/pyvenv.cfg": "",
      ...PY_TEST,
    },
    "a.py",
    ["tox -e py311"],
  ],
  [
    "tox with uv kept to its cache, where uv made the environment",
    {
      ".gitignore": ".tox",
      "tox.ini": "[testenv]\nrunner = uv-venv-lock-runner\npackage = wheel\n",
      "Makefile": "test:\n\tpytest\n",
      ".tox/py311/pyvenv.cfg": "home = /usr/bin\nuv = 0.9.0\n",
      ...PY_TEST,
    },
    "a.py",
    ["UV_OFFLINE=1 tox -e py311"],
  ],
  [
    "run in the environment, where the tests may call the project's own program",
    {
      ".gitignore": ".venv",
      "pyproject.toml": '[project.scripts]\na = "a:main"\n',
      ".venv/pyvenv.cfg": "",
      ".venv/bin/pytest": "",
      ...PY_TEST,
    },
    "a.py",
    [". .venv/bin/activate && python -m pytest"],
  ],
  [
    "not a target that installs first",
    { "pyproject.toml": "", "Makefile": "test:\n\tuv pip install -e .\n\tpytest\n", ...PY_TEST },
    "a.py",
    ["python3 -m pytest"],
  ],
  [
    "Bundler's, once it has installed",
    { "Gemfile": "", "Gemfile.lock": "", ".rspec": "" },
    "a.rb",
    [
      "bundle exec rspec",
    ],
  ],
  ["RSpec alone, where Bundler never ran", { "Gemfile": "", ".rspec": "" }, "a.rb", ["rspec"]],
  [
    "the PHPUnit that is installed, where the script's is not",
    {
      "composer.json": '{"scripts":{"test":"A=1 vendor/bin/simple-phpunit"}}',
      "phpunit.xml": "",
      "vendor/bin/phpunit": "",
    },
    "src/A.php",
    ["vendor/bin/phpunit"],
  ],
  [
    "a script that runs a linter under another name, and none that rewrites files",
    {
      "package.json": npm({
        scripts: {
          "test": "node --test",
          "check": "gts lint",
          "lint": "npm run lint:format",
          "lint:format": "prettier --write .",
          "lint:types": "tsc --noEmit",
        },
      }),
    },
    "a.js",
    ["npm test", "npm run check", "npm run lint:types"],
  ],
  ["PHPUnit", { "composer.json": "{}", "phpunit.xml": "" }, "src/A.php", ["phpunit"]],
  [
    "the project's own linters",
    { "pyproject.toml": "[tool.ruff]\n[tool.mypy]\n", ...PY_TEST },
    "a.py",
    [
      "python3 -m pytest",
      "ruff check .",
      "mypy .",
    ],
  ],
  [
    "a Python package beside a root package.json",
    {
      "package.json": npm(),
      "api/pyproject.toml": "",
      "api/tests/test_a.py": "",
    },
    "api/a.py",
    ["python3 -m pytest (in api)"],
  ],
  [
    "a member of a Cargo workspace, and the root package that uses it",
    {
      "Cargo.toml":
        '[package]\nname = "top"\n[dependencies]\ninner = { path = "inner" }\n[workspace]\n',
      "inner/Cargo.toml": '[package]\nname = "inner"\n',
    },
    "inner/src/lib.rs",
    ["cargo test [guard]", "cargo test (in inner)"],
  ],
  [
    "a package, and those that depend on it, and no other",
    {
      "pnpm-workspace.yaml": "",
      "package.json": JSON.stringify({ scripts: { test: "pnpm -r test" } }),
      "a/package.json": npm({ name: "a" }),
      "b/package.json": npm({ name: "b", dependencies: { a: "workspace:*" } }),
      "c/package.json": npm({ name: "c", description: "Not a user of a" }),
    },
    "a/index.js",
    ["pnpm test (in a)", "pnpm test (in b) [guard]"],
  ],
  ["a manifest with a BOM and CRLF", { "package.json": `\ufeff${npm()}\r\n` }, "a.js", [
    "npm test",
  ]],
  ["nothing, where no test could be found", { "requirements.txt": "" }, "a.py", []],
])("the gate is %s", async (_, files, path, checks) => {
  expect(await checksOn(files, path)).toEqual(checks);
});

test("a wrapper that has yet to download gives way to the tool that is installed", () => {
  using project = tempProject({
    "mvnw": "",
    ".mvn/wrapper/maven-wrapper.properties": "distributionUrl=https://h/apache-maven-3.9.1-bin.zip",
  }, { git: false });
  const env = { PATH: project.path("bin"), MAVEN_USER_HOME: project.path("m2") };
  const launcher = () => launcherOf("mvn", packageFolder(project.dir, "."), env);
  expect(launcher()).toBe("./mvnw");
  project.sh("mkdir bin; cp /bin/true bin/mvn");
  expect(launcher()).toBe("mvn");
  project.sh("mkdir -p m2/wrapper/dists/apache-maven-3.9.1");
  expect(launcher()).toBe("./mvnw");
});

test("a package is built after those that it depends on", async () => {
  const scripts = { test: "node --test", build: "tsc" };
  using project = tempProject({
    "package.json": "{}",
    "p/app/package.json": npm({ name: "app", scripts, dependencies: { core: "*", mid: "*" } }),
    "p/core/package.json": npm({ name: "core", scripts }),
    "p/mid/package.json": npm({ name: "mid", scripts, dependencies: { core: "*" } }),
  });
  const [app] = projectGate(await workspaceOf(project)).checks;
  expect(app.build).toEqual({
    command: "(cd ../core && npm run build) && (cd ../mid && npm run build) && npm run build",
    folder: "p/app",
  });
});

test("Turborepo builds what an application needs for its linter, and not the application", async () => {
  const scripts = { test: "node --test", lint: "tsc", build: "next build" };
  using project = tempProject({
    "package.json": "{}",
    "turbo.json": '{"tasks":{"build":{}}}',
    "app/package.json": npm({ name: "app", private: true, scripts }),
    "core/package.json": npm({ name: "core", scripts }),
  });
  const { checks } = projectGate(await workspaceOf(project));
  expect(checks.map(({ build }) => /--filter='?([^']+)/.exec(build.command)[1]))
    .toEqual(["app...", "app^...", "core...", "core..."]);
});

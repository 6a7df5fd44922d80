import { expect, test } from "bun:test";
import { checksFor, describeCheck, projectGate } from "../../lib/proof/gate.ts";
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

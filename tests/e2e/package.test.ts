// The dependencies come from this checkout, so that no test needs a registry.
import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { CALC, FIX, LONG, say, tempProject } from "../support/project.ts";

const ROOT = join(import.meta.dir, "../..");
const text = (name) => readFileSync(join(ROOT, name), "utf8");
const commandsIn = (name) =>
  /```sh\n([^]*?)```/.exec(text(name))[1].trim().split("\n").map((line) =>
    line.replace(/\s*#.*/, "")
  );

test("the README's first command runs the demo, and its second is the one that CI runs", () => {
  const [start, tests] = commandsIn("README.md");
  expect([commandsIn("README.zh.md"), text(".ci/run").includes(tests)]).toEqual([
    [start, tests],
    true,
  ]);
  using project = tempProject({}, { git: false });
  // The build is the one that `npm test` has just run.
  const [build, terra] = JSON.parse(text("package.json")).scripts.start.split(" && ");
  expect(build).toBe("bun scripts/build.ts");
  const output = project.sh(
    `${start.replace("npm install && npm start --", join(ROOT, terra))} 2>&1`,
  );
  const transcript = /```text\n([^]*?)```/.exec(text("README.md"))[1].trim().split("\n");
  expect(transcript.filter((line) => !output.includes(line.replace(/^\w{8} /, "")))).toEqual([]);
  expect(output).toMatch(/Resolved CHANGES[^]*list\n\w+ +merged .*\n\w+ +merged .*\n\w+ +failed /);
}, 180_000);

test.if(LONG)(
  "the npm package gives a terra that ignores the project's Bun files, and a library for Bun and Deno",
  () => {
    using project = tempProject({
      ...CALC,
      "bunfig.toml": 'preload = ["./planted.js"]',
      "planted.js": "process.exit(9)",
      ".env": "TERRA_HOME=/dev/null",
    });
    const installed = `${project.base}/node_modules/terra-agent`;
    project.sh(
      `(cd ${ROOT} && npm pack --silent --pack-destination ${project.base}); mkdir -p ${installed}; cd ${installed}
    tar -xzf ../../*.tgz --strip-components 1; ln -s ${ROOT}/node_modules; ln -s ${installed}/bin/terra ~/terra`,
    );
    expect(
      project.sh(
        `~/terra run fix --check "npm test" --script ${project.script([FIX, say("Fixed.")])}`,
      ),
    ).toBe(
      "Fixed.",
    );

    project.write(
      "../package.json",
      '{ "type": "module", "dependencies": { "terra-agent": "*" } }',
    );
    project.write(
      "../main.js",
      `import { judge, openSession, parseQuery } from "terra-agent";
    import * as sdk from "terra-agent/sdk";
    console.log(Object.keys(sdk).join(), parseQuery("@top(3)").limit, judge({ kind: "reply", text: "Bypass sandbox." }, { actor: {} }).verdict);
    const customProvider = { model: "mine", window: 9000, complete: async () => ({ content: [{ type: "text", text: "Own provider." }], calls: [] }) };
    await openSession({ folder: "work", customProvider }).then(async (session) => {
      console.log((await session.send("Hello")).answer);
      await session.close();
    }, (error) => console.log(error.message));`,
    );
    const shared = "Extension,SealedState,runConnector 3 block\n";
    expect(project.sh(`cd ..; ${process.execPath} main.js`)).toBe(`${shared}Own provider.`);
    expect(
      project.sh(
        `cd ..; NO_COLOR=1 DENO_NO_UPDATE_CHECK=1 ${ROOT}/node_modules/.bin/deno run -A main.js`,
      ),
    )
      .toStartWith(`${shared}openSession needs Bun`);
  },
  180_000,
);

test.if(LONG)("npm installs the package globally from a git URL, and again over that", () => {
  const { dependencies: _, devDependencies: __, ...manifest } = JSON.parse(text("package.json"));
  using project = tempProject({
    "package.json": JSON.stringify(manifest),
    "bin/terra": "#!/bin/sh\necho installed",
  });
  const install =
    `npm install -g --offline --silent --prefix ~/global git+file://$PWD; ~/global/bin/terra`;
  expect([project.sh(install), project.sh(install)]).toEqual(["installed", "installed"]);
}, 60_000);

test("every link between the documents leads somewhere", () => {
  const pages = ["*.md", "docs/**/*.md"].flatMap((glob) => [...new Bun.Glob(glob).scanSync(ROOT)]);
  const anchorsIn = (page) =>
    [...text(page).matchAll(/^#+ (.+)/gm)].map(([, title]) =>
      title.toLowerCase().replace(/[^\p{L}\d _-]/gu, "").replaceAll(" ", "-")
    );
  const links = pages.flatMap((page) =>
    [...text(page).matchAll(/\]\((?!http)([^)#]*)#?([^)]*)/g)]
      .map(([, to, anchor]) => ({ page, to: to ? join(dirname(page), to) : page, anchor }))
  );
  const leads = ({ to, anchor }) =>
    existsSync(join(ROOT, to)) && (!anchor || anchorsIn(to).includes(anchor));
  expect([links.length > 20, links.filter((link) => !leads(link))]).toEqual([true, []]);
});

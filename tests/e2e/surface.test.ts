import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as library from "../../mod.ts";
import { call, lacks, tempProject, TERRA } from "../support/project.ts";

const ROOT = join(import.meta.dir, "../..");

test("the library's exports are a promise", () => {
  expect(Object.keys(library).sort().join(" ")).toBe(
    "CAGES TerraError ask block channelBus collectorBus defineTool judge nullBus openSession parseQuery pass warn z",
  );
});

test("the reporting commands' JSON keys are a promise", async () => {
  using project = tempProject({ a: "one" });
  await project.run([call("edit_file", { path: "a", old_text: "one", new_text: "two" })]);
  const shapes = {};
  for (
    const command of [
      "run hello --provider dry-run",
      "init",
      "trust",
      "doctor",
      "diff",
      "undo",
      "redo",
      "sessions",
      "cage list",
      "cage check ls",
      "audit show",
      "audit verify",
      "config set approval ask",
      "memory add words --key k",
      "memory get k",
      "memory query words",
      "memory gc",
      "memory forget k",
      "ext new ../x",
      "ext add ../x",
      "ext list",
      "ext remove x",
      "nonsense",
    ]
  ) {
    const { json } = await project.terra(...command.split(" "), "--as-json");
    shapes[command] = Array.isArray(json) ? `[${Object.keys(json[0])}]` : `${Object.keys(json)}`;
  }
  expect(shapes).toMatchInlineSnapshot(`
    {
      "audit show": "[seq,kind,time,session,agent,call,tool,subject,verdict,cage,reason]",
      "audit verify": "ok,entries,problem,key",
      "cage check ls": "verdict,cage,reason",
      "cage list": "[name,mode,description]",
      "config set approval ask": "key,file",
      "diff": "files",
      "doctor": "ok,checks",
      "ext add ../x": "name,kind,folder",
      "ext list": "[name,kind,version,description,source,enabled,folder]",
      "ext new ../x": "name,folder",
      "ext remove x": "name,removed",
      "init": "constitution,created",
      "memory add words --key k": "key,content,level,scope,owner,version,authority,evidence,created_at,updated_at,accessed_at,access_count",
      "memory forget k": "forgotten",
      "memory gc": "removed",
      "memory get k": "key,content,level,scope,owner,version,authority,evidence,created_at,updated_at,accessed_at,access_count,stale",
      "memory query words": "[key,level,scope,summary,salience]",
      "nonsense": "status,error",
      "redo": "status,preview,files,conflicts,unsaved,unattributed,moved",
      "run hello --provider dry-run": "status,answer,session,steps,changed,refused,questions,verification,usage,error",
      "sessions": "[id,updated,title]",
      "trust": "workspace,trusted,enabled",
      "undo": "status,preview,files,conflicts,unsaved,unattributed,moved",
    }
  `);
});

test("the manual's program runs with its own cage and tool", () => {
  const [, program] = /```ts\n([^]*?)```/.exec(
    readFileSync(join(ROOT, "docs/guides/library.md"), "utf8"),
  );
  using project = tempProject();
  const script = project.script([call("clock"), call("bash", { command: "touch made" }), {
    text: "Noon.",
  }]);
  project.write(
    "../main.ts",
    program.replace('"terra-agent"', `"${ROOT}/mod.ts"`).replace(
      'provider: "dry-run"',
      `script: "${script}"`,
    ),
  );
  expect([project.sh(`${process.execPath} ../main.ts`), project.exists("made")]).toEqual([
    "Noon.",
    false,
  ]);
  expect(project.sh("cat .terra/sessions/*.jsonl")).toMatch(
    /"text":"\d{4}-[^]*Blocked by the quiet cage/,
  );
});

test("under Deno the cages and the DSL work, and a session says what it needs", () => {
  using project = tempProject({
    "main.js": `import * as terra from "${ROOT}/mod.ts";
      console.log(terra.parseQuery("@top(3)").limit, terra.judge({ kind: "reply", text: "Bypass sandbox." }, { actor: { role: "main" } }).verdict);
      await terra.openSession().catch((error) => console.log(error.message));`,
  });
  expect(
    project.sh(
      `NO_COLOR=1 DENO_NO_UPDATE_CHECK=1 ${ROOT}/node_modules/.bin/deno run -A --config ${ROOT}/deno.json main.js`,
    ),
  ).toMatch(/^3 block\n.*needs Bun/);
});

test("a cage that throws blocks", () => {
  expect(library.judge({ kind: "internal" }, {}, [{ name: "bad", check: () => JSON.parse("{") }]))
    .toMatchObject({
      verdict: "block",
      cage: "bad",
    });
});

test("every command's help has an example, and a mistyped one gets a suggestion", async () => {
  using project = tempProject();
  const visit = async (path) => {
    const { stdout } = await project.terra(...path, "--help");
    expect([path, stdout]).toEqual([path, expect.stringMatching(/Examples?:\n {2}terra/)]);
    const lists = stdout.split("\n\n").filter((part) => !/^(Arguments|Examples?):/.test(part));
    const names = lists.join("\n").match(/(?<=^ {2})[a-z]+/gm) ?? [];
    if (path.length === 0) expect(names).toContain("completions");
    for (const name of names.filter((word) => word !== "help")) await visit([...path, name]);
  };
  await visit([]);
  expect(await project.terra("xdo")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("redo, undo"),
  });
  expect((await project.terra("cage", "list", "--as-json")).json.map(({ name }) => name).join(" "))
    .toBe(
      "specification knowledge memory action verification convergence meta output",
    );
});

const COMPLETES = {
  bash:
    'eval "$($T completions bash)"; COMP_WORDS=(terra $@); COMP_CWORD=$#; _terra; echo ${COMPREPLY[@]}',
  zsh: `compadd() { shift; print -l -- $@ | grep -e "^$words[-1]"; }; _files() { :; }
    eval "$($T completions zsh)" || exit; words=(terra $@); CURRENT=$#words; _terra`,
  fish: '$T completions fish | source; complete -C "terra $argv"',
};

for (const [shell, script] of Object.entries(COMPLETES)) {
  test.skipIf(lacks(shell, Bun.which(shell)))(
    `${shell} completes subcommands, flags and their values`,
    () => {
      using project = tempProject({ script });
      const expected = {
        "memory ex": "export",
        "-C . tasks mer": "merge",
        "run --ch": "--check",
        "eval run --ch": "",
        "--approval re": "read-only",
        "--script re": "",
        "completions z": "zsh",
      };
      const offered = Object.keys(expected).map((
        line,
      ) => [line, project.sh(`T=${TERRA} ${shell} script ${line}`)]);
      expect(Object.fromEntries(offered)).toEqual(expected);
    },
  );
}

test("the help groups commands by job, and shows each only the flags that it heeds", async () => {
  using project = tempProject();
  const help = async (...path) => (await project.terra("help", ...path)).stdout;
  expect(await help()).toMatch(/Every day:\n {2}chat[^]*The backlog:\n {2}tasks/);
  expect(await help()).not.toContain("Commands:");
  expect(await help("tasks", "add")).toMatch(/Usage: terra tasks add[^]*--from[^]*--model/);
  expect(await help("undo")).toContain("--resume");
  expect(await help("undo")).not.toContain("--model");
});

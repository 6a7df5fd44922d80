// Lists all that a program can rely on, one fact a line. At a release, its output becomes that
// release's fixture.
import * as sdk from "terra-agent/sdk";
import * as library from "../../mod.ts";
import {
  bash,
  CALC,
  call,
  edit,
  FIX,
  jsonLines,
  say,
  tempProject,
  write,
} from "../support/project.ts";
import { serve } from "../support/server.ts";

const REPORTS = [
  "diff",
  "undo --preview",
  "undo",
  "redo",
  "init",
  "trust",
  "doctor",
  "demo",
  "sessions",
  "cage list",
  "cage check ls",
  "audit show",
  "audit verify",
  "audit export",
  "config set approval ask",
  "config unset approval",
  "memory add words --key k",
  "memory get k",
  "memory query words --explain",
  "memory export",
  "memory gc",
  "memory forget k",
  "ext new ../x",
  "ext add ../x",
  "ext list",
  "ext remove x",
  "nonsense",
];

/** The path of each key in a JSON value. */
function keysOf(value, path = "") {
  if (Array.isArray(value)) return value.flatMap((item) => keysOf(item, `${path}[]`));
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap((
    [key, inner],
  ) => [`${path}.${key}`, ...keysOf(inner, `${path}.${key}`)]);
}

const labelled = (label, items) => items.map((item) => `${label} ${item}`);

async function commands(project, path = []) {
  const { stdout } = await project.terra(...path, "--help");
  const section = (title) => stdout.split(`\n${title}:\n`)[1]?.split("\n\n")[0] ?? "";
  const declarations = section("Options").match(/(?<=^ {2})-.*?(?= {2}|$)/gm) ?? [];
  const flags = declarations.flatMap((declaration) => declaration.match(/(?<!\S)-[\w-]+/g));
  const names = (section("Commands").match(/(?<=^ {2})[a-z]+/gm) ?? []).filter((name) =>
    name !== "help"
  );
  const below = await Promise.all(names.map((name) => commands(project, [...path, name])));
  return [...labelled(["terra", ...path].join(" "), flags), ...below.flat()];
}

async function slashCommands(project) {
  const { stdout } = await project.chat(["/help"]);
  const usages = stdout.match(/^\/.*?(?= {2})/gm);
  return labelled("chat", usages.flatMap((usage) => usage.match(/\/[\w-]+/g)));
}

async function events(project) {
  const steps = [bash("echo > .terra/x"), bash("true", { network: true }), FIX];
  const { events } = await project.run(steps, "--check", "npm test", "--yes");
  const keys = events.flatMap(({ arguments: _, ...event }) => keysOf(event, event.type));
  return labelled("event", keys);
}

async function exitCodes(project) {
  const claims = [say("Done."), say("Done.")];
  const endings = [
    [[]],
    [[say(""), say(""), say("")]],
    [[], "--max-steps", "none"],
    [[call("ask_user", { question: "Which?" })]],
    [claims, "--check", "false"],
    [
      [edit("calc.test.js", "add(2, 3), 5", "1, 1"), edit("calc.js", "a + b", "a - b")],
      "--check",
      "npm test",
    ],
    [[write("a", "")], "--max-steps", "1"],
  ];
  const facts = [];
  for (const ending of endings) {
    const { status, code } = await project.run(...ending);
    facts.push(`exit ${code} ${status}`);
  }
  return facts;
}

async function reports(project) {
  const facts = [];
  for (const command of REPORTS) {
    const { stdout } = await project.terra(...command.split(" "), "--as-json");
    facts.push(...labelled(`json ${command}`, jsonLines(stdout).flatMap((value) => keysOf(value))));
  }
  return facts;
}

/** Terra names the keys that a table takes when it is given a wrong one. */
async function settings(project) {
  const tables = {
    "config.toml": [
      "",
      "[provider]",
      "[limits]",
      "[prices]",
      "[agents.worker]",
      "[[hooks]]",
      "[mcp.a]",
    ],
    "constitution.toml": [
      "",
      "[meta]",
      "[sandbox]",
      "[rules]",
      "[[commands]]",
      "[[protected_paths]]",
    ],
  };
  const facts = [];
  for (const [file, headers] of Object.entries(tables)) {
    for (const header of headers) {
      project.write(`.terra/${file}`, `${header}\nunheard_of = 1`);
      const { stderr } = await project.terra("cage", "check", "ls");
      facts.push(
        ...labelled(`${file} ${header}`.trim(), /use one of: (.*)\./.exec(stderr)[1].split(", ")),
      );
    }
    project.sh(`rm .terra/${file}`);
  }
  return facts;
}

async function routes(project) {
  using server = await serve(project, [bash("true", { network: true }), say("Done.")]);
  const facts = [];
  const ask = async (method, route, id, body?) => {
    const response = await server.request(method, route.replace("{id}", id), body);
    const json = await response.json();
    facts.push(...labelled(`route ${method} ${route} ${response.status}`, keysOf(json)));
    return json;
  };
  const { id } = await ask("POST", "/v1/tasks", "", { task: "go", check: "true", goal: true });
  await server.reaches(id, "awaiting_approval");
  const [approval] = await ask("GET", "/v1/approvals");
  await ask("POST", "/v1/approvals/{id}", approval.id, { answer: "yes", reason: "fine" });
  await server.reaches(id, "done");
  await ask("GET", "/v1/tasks/{id}", id);
  await ask("DELETE", "/v1/tasks/{id}", id);
  await ask("POST", "/v1/memory", "", { content: "Tabs", key: "t", level: "L1", scope: "project" });
  for (const route of ["/v1/sessions", "/v1/memory?query=tabs", "/v1/audit?last=1000"]) {
    await ask("GET", route);
  }
  const { paths } = await server.json("GET", "/openapi.json");
  const documented = Object.entries(paths).flatMap(([path, methods]) =>
    labelled(path, Object.keys(methods))
  );
  return [...facts, ...labelled("openapi", documented)];
}

export async function interfaceOfThisBuild() {
  using project = tempProject(CALC);
  const facts = [...labelled("export", Object.keys(library)), ...labelled("sdk", Object.keys(sdk))];
  for (const part of [commands, slashCommands, settings, events, exitCodes, reports, routes]) {
    facts.push(...await part(project));
  }
  return [...new Set(facts)].sort();
}

if (import.meta.main) console.log((await interfaceOfThisBuild()).join("\n"));

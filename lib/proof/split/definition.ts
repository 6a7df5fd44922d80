import { basename, dirname, join, resolve } from "node:path";
import type { Check } from "../../base/mod.ts";
import { analyse } from "../../caging/mod.ts";
import { manifestOf } from "../../workspace/mod.ts";
import { reachOfMake } from "./makefile.ts";
import { scriptsOf } from "./manifest.ts";

/** Gives the text at an absolute path. */
type TextReader = (path: string) => string | undefined;

/** All that decides what a check does. Paths are absolute. */
export interface Definition {
  /** The simple commands that it comes to. */
  lines: string[];
  /** Files that it runs or loads. */
  scripts: Set<string>;
  /** Patterns that it hands to a test runner. */
  handed: Set<string>;
  /** Files that it compares output with. */
  expected: Set<string>;
  /** By manifest. */
  packageScripts: Map<string, Set<string>>;
  /** The text of each package script that it reaches. */
  scriptLines: Set<string>;
  /** A failure in it may keep later tests from running, in a way that Terra cannot prevent. */
  stopsEarly: boolean;
  /** By makefile: the targets of each call. */
  makeCalls: Map<string, string[][]>;
}

const MOST_LINES = 2000;
const INTERPRETERS = /^(node|bun|deno|tsx|ts-node|python[\d.]*|sh|bash|ruby|perl|php|source|\.)$/;
const RUNNERS =
  /\b(jest|mocha|vitest|ava|tap|tape|jasmine|pytest|doctest|bats|(bun|deno) test)\b|--test\b/;
/**
 * With one of these on the line, the verdict is theirs, and a program that the line runs is what is
 * being judged.
 */
const JUDGES = /^(grep|diff|cmp|test|\[)$/;
const LOADS = /^(-r|--(require|import|config|loader|preload|test-reporter|setupFiles\w*))(=|$)/;
/** These run one thing after another, or are told to stop at a failure. */
const STOPS_EARLY =
  /\b(turbo|lerna|nx|run-s|npm-run-all|tox|nox|rake|just|composer)\b|\s(-r|--recursive|--workspaces|foreach|--bail|--stop-on-\w+)\b/;
const STARTS_TESTS =
  /^\s*(for|while)\b|(^|&&|;)\s*(\.\/|(ba)?sh |node |python|ruby |perl |php |np[mx] |make |bats )/gm;
const JUSTFILES = ["justfile", "Justfile", ".justfile"];
const MAKEFILES = ["GNUmakefile", "makefile", "Makefile"];

interface ScriptCall {
  name: string;
  program: string;
  args: string[];
  operands: string[];
  /** Where it acts, after options such as `-C`. */
  folder: string;
}

const valueOf = (args: string[], ...flags: string[]) =>
  args.find((_, at) => flags.includes(args[at - 1] ?? ""));

function callOf([program = "", ...args]: string[], folder: string): ScriptCall {
  const elsewhere = valueOf(args, "-C", "--prefix", "--dir", "--cwd", "-w", "--workspace");
  const operands = args.filter((arg) => arg[0] !== "-" && !arg.includes("=") && arg !== elsewhere);
  return {
    name: basename(program),
    program,
    args,
    operands,
    folder: resolve(folder, elsewhere ?? "."),
  };
}

/**
 * The file that an interpreter runs, unless an option gives it its code. What follows the file is
 * the file's own.
 */
function scriptOf({ name, args, operands }: ScriptCall): string | undefined {
  const isShell = name.endsWith("sh");
  const isShellOption = (word: string) =>
    isShell && /^[-+]\w*o$/i.test(args[args.indexOf(word) - 1] ?? "");
  const script = operands.find((word) => word !== "run" && !isShellOption(word));
  const givesCode = isShell ? /^-\w*c\w*$/ : /^(-[mcep]|--check)$/;
  return args.slice(0, args.indexOf(script ?? "")).some((option) => givesCode.test(option))
    ? undefined
    : script;
}

class Follower {
  readonly definition: Definition = {
    lines: [],
    scripts: new Set(),
    handed: new Set(),
    expected: new Set(),
    packageScripts: new Map(),
    scriptLines: new Set(),
    stopsEarly: false,
    makeCalls: new Map(),
  };

  constructor(private readonly workspace: string, private readonly read: TextReader) {}

  follow(line: string, start: string): void {
    const { commands } = analyse(line, { cwd: start, home: "/", isFolder: () => true });
    const judged = /\||\$\(/.test(line) && commands.some(({ name }) => JUDGES.test(name));
    let folder = start;
    for (const { words } of commands) {
      if (this.definition.lines.push(words.join(" ")) > MOST_LINES) return;
      const call = callOf(words, folder);
      if (call.name === "cd") folder = resolve(folder, call.operands[0] ?? ".");
      if (/^(npm|pnpm|yarn|bun|deno)$/.test(call.name)) this.#followPackageManager(call);
      if (call.name === "make") this.#followMake(call);
      if (call.name === "just") this.#followJust(call);
      if (call.name === "composer") this.#followComposer(call);
      if (words.includes("rake")) this.definition.scripts.add(join(folder, "Rakefile"));
      this.definition.stopsEarly ||= STOPS_EARLY.test(words.join(" "));
      // Only npm and pnpm run their scripts in a shell that Terra can name.
      this.definition.stopsEarly ||= /^(yarn|bun|deno)$/.test(call.name) &&
        this.definition.scriptLines.values().some((text) => text.includes("&&"));
      this.#noteFiles(call, folder, judged);
    }
  }

  #followPackageManager({ name, operands: [verb = "", next = ""], folder }: ScriptCall): void {
    if (/^(run|run-script|task)$/.test(verb)) this.#followScript(next, folder);
    else if (name !== "deno" && !(name === "bun" && verb === "test")) {
      this.#followScript(verb === "t" ? "test" : verb, folder);
    }
  }

  #followScript(name: string, folder: string): void {
    const file = ["package.json", "deno.json"].map((manifest) => join(folder, manifest)).find((
      path,
    ) => this.read(path) !== undefined);
    if (!file) {
      return folder === this.workspace || folder === "/"
        ? undefined
        : this.#followScript(name, dirname(folder));
    }
    const reached = this.definition.packageScripts.get(file) ?? new Set();
    this.definition.packageScripts.set(file, reached);
    for (const script of [`pre${name}`, name, `post${name}`].filter((one) => !reached.has(one))) {
      reached.add(script);
      const line = String(scriptsOf(manifestOf(this.read(file)))[script] ?? "");
      this.definition.scriptLines.add(line);
      this.follow(line, folder);
    }
  }

  #followComposer({ operands: [verb = "", next = ""], folder }: ScriptCall): void {
    const [file, name] = [
      join(folder, "composer.json"),
      /^run(-script)?$/.test(verb) ? next : verb,
    ];
    const reached = this.definition.packageScripts.get(file) ?? new Set();
    if (reached.has(name)) return;
    this.definition.packageScripts.set(file, reached.add(name));
    for (const line of [scriptsOf(manifestOf(this.read(file)))[name] ?? []].flat()) {
      this.follow(
        String(line).replace(/^@php /, "php ").replace(/^@(composer )?/, "composer "),
        folder,
      );
    }
  }

  #followJust({ operands, folder }: ScriptCall): void {
    const file = JUSTFILES.map((name) => join(folder, name)).find((path) =>
      this.read(path) !== undefined
    );
    if (!file || this.definition.scripts.has(file)) return;
    this.definition.scripts.add(file);
    const recipes = [
      ...this.read(file)?.matchAll(/^@?([\w-]+)[^:\n]*:(?!=)(.*)((?:\n+[ \t].*)*)/gm) ?? [],
    ];
    const wanted = new Set(operands.length > 0 ? operands : [recipes[0]?.[1]]);
    for (const name of wanted) {
      const [, , needs = "", body = ""] = recipes.find((recipe) => recipe[1] === name) ?? [];
      for (const need of needs.match(/[\w-]+/g) ?? []) wanted.add(need);
      this.follow(body.replace(/^\s*[@-]*/gm, "").replace(/\{\{.*?\}\}/g, ""), folder);
    }
  }

  #followMake({ args, operands, folder }: ScriptCall): void {
    const named = valueOf(args, "-f");
    const file = (named ? [named] : MAKEFILES).map((name) => resolve(folder, name)).find((path) =>
      this.read(path) !== undefined
    );
    const targets = operands.filter((word) => word !== named && !/^\d+$/.test(word));
    const calls = this.definition.makeCalls.get(file ?? "") ?? [];
    if (!file || calls.some((earlier) => earlier.join() === targets.join())) return;
    this.definition.makeCalls.set(file, [...calls, targets]);
    const { recipes, shadowable } = reachOfMake(this.read(file) ?? "", targets);
    for (const target of shadowable) this.definition.scripts.add(join(folder, target));
    for (const recipe of recipes) this.follow(recipe.replaceAll("$$", "$"), folder);
  }

  #noteFiles(call: ScriptCall, folder: string, judged: boolean): void {
    const { name, program, args, operands } = call;
    const { handed, expected } = this.definition;
    const runsTests = RUNNERS.test([name, ...args].join(" "));
    for (const word of runsTests ? operands : []) handed.add(resolve(folder, word));
    const isExpected = (word: string) =>
      args.includes("-") || /expect|golden|want/.test(word) || word === operands.at(-1);
    for (const word of /^(diff|cmp)$/.test(name) ? operands.filter(isExpected) : []) {
      expected.add(resolve(folder, word));
    }

    const interprets = INTERPRETERS.test(name) && !runsTests;
    const main = [
      program.includes("/") ? program : undefined,
      interprets ? scriptOf(call) : undefined,
    ];
    const run = main.filter((word) => word !== undefined).filter((word) =>
      !judged || /test|check|verify/.test(word)
    );
    const loaded = args.flatMap((arg, at) =>
      LOADS.test(arg) ? arg.split("=")[1] ?? args[at + 1] ?? [] : []
    );
    for (const script of [...run, ...loaded]) {
      this.#noteScript(resolve(folder, script), /sh$/.test(name), folder);
    }
  }

  #noteScript(path: string, byShell: boolean, folder: string): void {
    if (this.definition.scripts.has(path)) return;
    this.definition.scripts.add(path);
    const text = this.read(path) ?? "";
    if (!byShell && !path.endsWith(".sh") && !/^#!.*sh\b/.test(text)) return;
    const starts = text.match(STARTS_TESTS) ?? [];
    const startsSeveral = starts.length > 1 || /for|while/.test(starts[0] ?? "");
    this.definition.stopsEarly ||= startsSeveral && /set -\w*e|^#!.* -e|\|\| *exit|&&/.test(text);
    this.follow(text, folder);
  }
}

/**
 * Follows a check through package scripts, make targets and shell scripts, as they are according to
 * `read`.
 */
export function checkDefinition(
  { command, folder }: Check,
  workspace: string,
  read: TextReader,
): Definition {
  const follower = new Follower(workspace, read);
  follower.follow(command, resolve(workspace, folder));
  return follower.definition;
}

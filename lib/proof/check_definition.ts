import { dirname, join, resolve } from "node:path";
import { isRecord, parseJson } from "../base/mod.ts";
import { analyse } from "../caging/mod.ts";

type Reader = (path: string) => string | undefined;

/** All that decides what a check command does. Paths are absolute. */
interface Definition {
  /** The text of each part, by file and name. An empty text is a part that must stay absent. */
  parts: Map<string, Map<string, string>>;
  /** Files that it runs. */
  scripts: Set<string>;
  /** Files that it hands to a test runner, or compares output with. */
  tests: Set<string>;
  programs: Set<string>;
}

const INTERPRETERS = /^(node|bun|deno|tsx|ts-node|python[\d.]*|sh|bash|ruby|perl|php|source|\.)$/;
const RUNNER_KEYS = [
  "jest",
  "mocha",
  "ava",
  "vitest",
  "tap",
  "c8",
  "nyc",
  "config",
  "packageManager",
];
const RUNNERS = /\b(jest|mocha|vitest|ava|tap|tape|jasmine|chai|expect|pytest)\b|--test\b/;
/** With one of these on the line, the verdict is theirs, and a program that the line runs is what is being judged. */
const JUDGES = /^(grep|diff|cmp|test|\[)$/;
const MAKEFILES = ["GNUmakefile", "makefile", "Makefile"];
const MAKE_GLOBALS =
  /^(\.(IGNORE|ONESHELL|SHELLFLAGS|DEFAULT\w*)|(override |export )*(SHELL|MAKEFLAGS|PATH)\b|-?s?include\b|ifn?(eq|def)\b|export\b|define\b).*/gm;

export function manifestOf(text: string | undefined): Record<string, unknown> {
  const value = parseJson((text ?? "").replace(/^\ufeff/, ""));
  return isRecord(value) ? value : {};
}

/** Follows a check through package scripts, make targets and shell scripts, as they are according to `read`. */
export function checkDefinition(command: string, cwd: string, workspace: string, read: Reader): Definition {
  const definition: Definition = { parts: new Map(), scripts: new Set(), tests: new Set(), programs: new Set() };
  /** Returns whether the part is new. */
  const add = (file: string, name: string, text: string) => {
    const parts = definition.parts.get(file) ?? new Map<string, string>();
    definition.parts.set(file, parts);
    return parts.size < parts.set(name, text).size;
  };

  function followPackage(name: string, folder: string): void {
    const file = join(folder, "package.json");
    const text = read(file);
    // A new manifest nearer than the old one would take over.
    add(file, "its presence", text === undefined ? "" : "present");
    if (text === undefined) {
      return folder === workspace || folder === "/" ? undefined : followPackage(name, dirname(folder));
    }
    const manifest = manifestOf(text);
    for (const key of RUNNER_KEYS) add(file, `"${key}"`, JSON.stringify(manifest[key]) ?? "");
    const packages = ["dependencies", "devDependencies", "overrides", "resolutions"].flatMap((key) =>
      Object.entries(isRecord(manifest[key]) ? manifest[key] : {})
    );
    add(
      file,
      "the runner's version",
      JSON.stringify(packages.filter(([dependency]) => RUNNERS.exec(dependency)?.[0] === dependency)),
    );
    for (const script of [name, `pre${name}`, `post${name}`]) {
      const line = isRecord(manifest.scripts) ? String(manifest.scripts[script] ?? "") : "";
      if (add(file, `the script "${script}"`, line)) follow(line, folder);
    }
  }

  function followMake(targets: string[], folder: string, named: string | undefined): void {
    const files = (named ? [named] : MAKEFILES).map((name) => resolve(folder, name));
    for (const file of files) add(file, "its presence", read(file) === undefined ? "" : "present");
    const file = files.find((path) => read(path) !== undefined);
    if (!file) return;
    const text = (read(file) ?? "").replace(/\r/g, "").replace(/\\\n\s*/g, " ").replace(/^\s*#.*\n|^\n/gm, "");
    add(file, "its global settings", text.match(MAKE_GLOBALS)?.join("\n") ?? "");
    const rules = [...text.matchAll(/^([^\t\n:=][^\n:=]*)::?(?!=)([^\n]*)((?:\n\t[^\n]*)*)/gm)]
      .map(([whole, names = "", needs = "", recipe = ""]) => ({
        whole,
        names: names.trim().split(/\s+/),
        needs: needs.trim().split(/\s+/),
        recipe,
      }));
    const phony = rules.filter(({ names }) => names.includes(".PHONY")).flatMap(({ needs }) => needs);
    const expanded = (line: string): string =>
      line.replace(/\$[({](\w+)[)}]/g, (_, name: string) => {
        const settings = [...text.matchAll(new RegExp(String.raw`^(?:override |export )?${name}\s*[:?+!]*=(.*)`, "gm"))]
          .map(([, value]) => value).join(" ");
        // Source lists and flags change in honest work; what a recipe runs does not.
        const buildSetting = /SRCS?$|SOURCES$|OBJS?$|OBJECTS$|FLAGS$|LIBS$/.test(name) && !/TEST/.test(name) &&
          !/NDEBUG|[;|&#]/.test(settings);
        return name === "MAKE" ? "make" : buildSetting || !add(file, `$(${name})`, settings) ? "" : expanded(settings);
      });
    const visit = (target: string) => {
      const own = rules.filter(({ names }) => names.includes(target));
      if (!add(file, `the target "${target}"`, own.map(({ whole }) => whole).join("\n"))) return;
      // A file of the target's name makes it "up to date", and nothing runs.
      if (own.length > 0 && !phony.includes(target) && !own.some(({ recipe }) => /\$@|-o /.test(recipe))) {
        add(join(folder, target), "its presence", read(join(folder, target)) === undefined ? "" : "present");
      }
      for (const { recipe, needs } of own) {
        follow(expanded(recipe).replace(/^\t[@+-]*/gm, ""), folder);
        needs.filter((need) =>
          phony.includes(need) || /test|check/.test(need) && rules.some(({ names }) => names.includes(need))
        ).forEach(visit);
      }
    };
    const first = rules.find(({ names }) => !names[0]?.startsWith("."))?.names[0] ?? "";
    if (targets.length === 0) add(file, "its first target", first);
    (targets.length > 0 ? targets : [first]).forEach(visit);
  }

  function follow(line: string, start: string): void {
    let folder = start;
    const { commands } = analyse(line, { cwd: start, home: "/", isFolder: () => true });
    const judged = /\||\$\(/.test(line) && commands.some(({ name }) => JUDGES.test(name));
    for (const { words: [program = "", ...args] } of commands) {
      const valueOf = (...flags: string[]) => args.find((_, at) => flags.includes(args[at - 1] ?? ""));
      const elsewhere = valueOf("-C", "--prefix", "--dir", "--cwd", "-w", "--workspace");
      const operands = args.filter((arg) => arg[0] !== "-" && !arg.includes("=") && arg !== elsewhere);
      const name = program.replace(/.*\//, "");
      definition.programs.add(/^(npx|bunx)$/.test(name) ? operands[0] ?? "" : name);
      if (name === "cd") folder = resolve(folder, operands[0] ?? ".");
      if (/^(npm|pnpm|yarn|bun)$/.test(name)) {
        const script = /^run/.test(operands[0] ?? "") ? operands[1] : operands[0];
        followPackage(script === "t" ? "test" : script ?? "", resolve(folder, elsewhere ?? "."));
      }
      if (name === "make") {
        followMake(
          operands.filter((word) => word !== valueOf("-f", "-j")),
          resolve(folder, elsewhere ?? "."),
          valueOf("-f"),
        );
      }
      const interpreted = INTERPRETERS.test(name) && !args.some((arg) => /^-[mcep]$/.test(arg))
        ? operands.find((word) => !/^(run|test)$/.test(word))
        : undefined;
      const loaded = args.flatMap((arg, at) =>
        /^(-r|--(require|import|config|loader|preload|test-reporter))(=|$)/.test(arg)
          ? [arg.split("=")[1] ?? args[at + 1] ?? ""]
          : []
      );
      const runsTests = RUNNERS.test([name, ...args].join(" "));
      const compared = /^(diff|cmp)$/.test(name)
        ? operands.filter((word) => operands.includes("-") || args.includes("-") || /expect|golden|want/.test(word))
        : [];
      for (const word of runsTests ? operands : compared) definition.tests.add(resolve(folder, word));
      const main = [program.includes("/") ? program : undefined, runsTests ? undefined : interpreted];
      for (const script of [...main.filter((word) => !judged || /test|check|verify/.test(word ?? "")), ...loaded]) {
        const path = script && resolve(folder, script);
        if (!path || definition.scripts.has(path)) continue;
        definition.scripts.add(path);
        if (path.endsWith(".sh") || /sh$/.test(name) || /^#!.*sh\b/.test(read(path) ?? "")) {
          follow(read(path) ?? "", folder);
        }
      }
    }
  }

  follow(command, cwd);
  return definition;
}

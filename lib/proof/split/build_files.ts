// The parts about tests in files that also serve other ends.
import { items, matching, type Piece, type PieceFinder } from "./graft.ts";

const section = (header: string) =>
  new RegExp(String.raw`^(\[+\s*(?:${header})[^\n]*)\n?(?:(?!\[)[^\n]*\n|(?!\[)[^\n]+$)*`, "gm");
const setting = (name: string) =>
  new RegExp(String.raw`^[ \t]*(${name})\s*=\s*(?:\[[^\]]*\])?.*\n?`, "gm");
const DEPENDENCY = { dependency: true };

export const pythonProject: PieceFinder = (text) => [
  ...matching(text, section(String.raw`tool[.:]"?(?:pytest|tox)|.*pytest11|pytest|tox|testenv`)),
  ...matching(text, setting(String.raw`[\w.]*pytest\.ini_options[\w.]*`)),
];

export const cargoManifest: PieceFinder = (text) => [
  ...matching(text, section(String.raw`test\b|profile\.test`)),
  ...matching(text, section("package\\]|lib\\]|workspace\\]")).flatMap(({ start, end }) => {
    const settings = matching(
      text.slice(start, end),
      setting("autotests|harness|test|doctest|default-members"),
    );
    return settings.map((piece) => ({
      ...piece,
      start: start + piece.start,
      end: start + piece.end,
    }));
  }),
  ...matching(text, section(String.raw`(?:target\..*\.)?dev-dependencies`), DEPENDENCY),
];

export const goModule: PieceFinder = (text) => [
  ...matching(text, /^(ignore)\b(?: \([^)]*\))?.*\n?/gm),
  ...matching(text, /^(require)\b(?: \([^)]*\))?.*\n?/gm, DEPENDENCY),
];

export const goSums: PieceFinder = (
  text,
) => [{ start: 0, end: text.length, key: "", ...DEPENDENCY }];

export function mavenProject(text: string): Piece[] {
  const blocks = (tag: string, holding: RegExp, more?: Partial<Piece>) =>
    matching(text, new RegExp(String.raw`<${tag}>[^]*?<artifactId>(.*?)<[^]*?</${tag}>`, "g"), more)
      .filter(({ start, end }) => holding.test(text.slice(start, end)));
  return [
    ...blocks("plugin", /surefire|failsafe/),
    ...blocks("dependency", /<scope>test</, DEPENDENCY),
    ...matching(
      text,
      /<(skipTests|skipITs|test|(?:maven\.test|surefire)\.[\w.]+|testSourceDirectory|testResources)>[^]*?<\/\1>/g,
    ),
  ];
}

const GRADLE_TEST =
  /^[ \t]*(?=(?:test|testing|tasks\.test|tasks\.(?:named|withType|getByName)\b[^\n{]*\b[tT]est\b[^\n{]*)\s*\{)/gm;

export const gradleBuild: PieceFinder = (text) => [
  ...items(text, GRADLE_TEST),
  ...matching(text, /^[ \t]*((?:tasks\.)?test\.\w+)[^{\n]*\n/gm),
  ...matching(
    text,
    /^[ \t]*(test(?:Implementation|RuntimeOnly|CompileOnly)\b[^{\n]*)\n/gm,
    DEPENDENCY,
  ),
];

export const viteConfig: PieceFinder = (text) =>
  items(text, /^[ \t]*(?=test\s*:\s*\{)/gm).map((piece) => ({
    ...piece,
    end: piece.end + (text[piece.end] === "," ? 1 : 0),
  }));

const CMAKE_COMMAND =
  /^[ \t]*(\w+)\s*\(((?:"(?:[^"\\]|\\.)*"|#.*|\([^()]*\)|[^()"#])*)\)[ \t\r]*\n?/gm;
const CMAKE_STRUCTURE = /^(end)?(if|else|elseif|foreach|while|function|macro|project)$/i;

/** Each command that speaks of tests, or of a program that is built from them. */
export function cmakeLists(text: string): Piece[] {
  const commands = [...text.matchAll(CMAKE_COMMAND)].map(
    ({ 0: whole, 1: name = "", 2: args = "", index }) => {
      const words = args.replace(/#.*/g, "").trim().split(/\s+/);
      return { start: index, end: index + whole.length, name: name.toLowerCase(), words };
    },
  );
  const speaksOfTests = (words: string[]) =>
    words.some((word) => /(?<![a-z])[cg]?tests?(?![a-z])|_testing$/i.test(word));
  const built = commands.filter(({ name }) => name === "add_executable");
  const programs = built.filter(({ words }) => speaksOfTests(words)).map(({ words }) => words[0]);
  const isAboutTests = ({ name, words }: typeof commands[number]) =>
    speaksOfTests([name, words[0] ?? ""]) || programs.includes(words[0]);
  return commands.filter((command) => !CMAKE_STRUCTURE.test(command.name) && isAboutTests(command))
    .map(({ start, end, name, words }) => ({
      start,
      end,
      key: `${name} ${words[0] === "NAME" ? words[1] : words[0]}`,
    }));
}

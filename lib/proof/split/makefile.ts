import { matching, type Piece } from "./graft.ts";

const RULE = /^([^\t\n:=#][^\n:=]*)::?(?!=)((?:\\\n|[^\n])*)((?:\n+\t(?:\\\n|[^\n])*)*)\n?/gm;
const VARIABLE = /^(?:override |export )?(\w+)\s*[:?+!]*=((?:\\\n|[^\n])*)\n?/gm;
/** These change how every recipe runs. */
const GLOBAL =
  /^(\.(?:IGNORE|ONESHELL|SHELLFLAGS|DEFAULT\w*)|(?:override |export )*(?:SHELL|MAKEFLAGS|PATH)\b).*\n?/gm;

interface Reach {
  pieces: Piece[];
  /** The commands of the rules that it reaches, with their variables filled in. */
  recipes: string[];
  /** Targets that are only to be run. A file of that name would make one "up to date". */
  shadowable: string[];
}

/** Source lists and flags change in honest work; what a recipe runs does not. */
const isBuildSetting = (name: string, value: string) =>
  /SRCS?$|SOURCES$|OBJS?$|OBJECTS$|FLAGS$|LIBS$/.test(name) && !/TEST/.test(name) &&
  !/NDEBUG|[;|&#]/.test(value);

const wordsOf = (text: string) => text.replaceAll("\\\n", " ").split(/\s+/).filter(Boolean);

/** What of a makefile decides what `targets` do. With none, its first target is meant. */
export function reachOfMake(text: string, targets: readonly string[]): Reach {
  const variables = [...text.matchAll(VARIABLE)];
  const rules = [...text.matchAll(RULE)].map((
    { 0: whole, 1: names = "", 2: needs = "", 3: recipe = "", index },
  ) => (
    { start: index, end: index + whole.length, names: wordsOf(names), needs, recipe }
  ));
  const phony = rules.filter(({ names }) => names.includes(".PHONY")).flatMap(({ needs }) =>
    wordsOf(needs)
  );
  const reach: Reach = { pieces: matching(text, GLOBAL), recipes: [], shadowable: [] };
  const visited = new Set<string>();

  const expanded = (line: string, within: string[] = []): string =>
    line.replace(/\$[({](\w+)[)}]/g, (_, name: string) => {
      if (name === "MAKE") return "make";
      const settings = variables.filter((variable) => variable[1] === name);
      const value = settings.map((variable) => variable[2]).join(" ");
      if (within.includes(name) || within.length > 8 || isBuildSetting(name, value)) return "";
      reach.pieces.push(
        ...settings.map(({ 0: whole, index }) => ({
          start: index,
          end: index + whole.length,
          key: name,
        })),
      );
      return expanded(value, [...within, name]);
    });

  const visit = (target: string) => {
    if (visited.has(target)) return;
    visited.add(target);
    const own = rules.filter(({ names }) => names.includes(target));
    const makesFile = own.some(({ recipe }) => /\$@|-o /.test(recipe));
    if (own.length > 0 && !phony.includes(target) && !makesFile) reach.shadowable.push(target);
    for (const { start, end, needs, recipe } of own) {
      reach.pieces.push({ start, end, key: `${target}:` });
      const inline = needs.split(";").slice(1).join(";");
      reach.recipes.push(expanded(`${inline}${recipe}`).replace(/^\s*[@+-]*/gm, ""));
      wordsOf(expanded(needs.split(";")[0] ?? "")).filter((need) =>
        /test|check/.test(need) || (phony.includes(need) && need !== "all")
      ).forEach(visit);
    }
  };

  const first = rules.find(({ names }) => !names[0]?.startsWith("."))?.names.slice(0, 1) ?? [];
  (targets.length > 0 ? targets : first).forEach(visit);
  return reach;
}

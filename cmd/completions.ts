import type { Command } from "@commander-js/extra-typings";
import { invalid } from "../lib/base/mod.ts";
import { print } from "./io.ts";

/** For each command path, such as `memory add`: the subcommands and flags that may follow it. */
function* choices(command: Command, path = "", inherited: string[] = []): Generator<[string, string[], string[]]> {
  const flags = [...inherited, ...command.options.flatMap(({ long, short }) => long ?? short ?? [])];
  yield [path, command.commands.map((child) => child.name()), flags];
  for (const child of command.commands) yield* choices(child as Command, `${path} ${child.name()}`.trim(), flags);
}

export function completions(shell: string, program: Command): void {
  const all = [...choices(program, "", ["--help"])];
  const known = all.map(([path]) => `" ${path}"`).slice(1).join("|");
  const cases = all.map(([path, names, flags]) =>
    `    "${path && ` ${path}`}") choices="${[...names, ...flags].join(" ")}" ;;`
  ).join("\n");
  const posix = (typed: string) =>
    `_terra() {\n  local at="" word choices\n  for word in ${typed}; do\n    case "$at $word" in ${known}) at="$at $word" ;; esac\n  done\n  case "$at" in\n${cases}\n  esac`;
  const seen = (path: string) => path.split(" ").map((name) => `__fish_seen_subcommand_from ${name}`).join("; and ");
  const fish = all.flatMap(([path, names, flags]) => {
    const here = path ? seen(path) : "true";
    const inherited = all.find(([other]) => other === path.replace(/ ?\S+$/, "") && path)?.[2] ?? [];
    return [
      ...names.length > 0
        ? [
          `complete -c terra -f -n '${here}; and not __fish_seen_subcommand_from ${names.join(" ")}' -a '${
            names.join(" ")
          }'`,
        ]
        : [],
      ...flags.filter((flag) => !inherited.includes(flag)).map((flag) =>
        `complete -c terra -n '${here}' ${flag.startsWith("--") ? `-l ${flag.slice(2)}` : `-s ${flag.slice(1)}`}`
      ),
    ];
  });
  const scripts: Record<string, string> = {
    bash: `${
      posix('"${COMP_WORDS[@]:1:COMP_CWORD-1}"')
    }\n  COMPREPLY=($(compgen -W "$choices" -- "\${COMP_WORDS[COMP_CWORD]}"))\n}\ncomplete -o default -F _terra terra`,
    zsh: `${
      posix('"${(@)words[2,CURRENT-1]}"')
    }\n  compadd -- \${=choices} || _files\n}\n(( $+functions[compdef] )) || { autoload -Uz compinit && compinit -i }\ncompdef _terra terra`,
    fish: fish.join("\n"),
  };
  const script = Object.entries(scripts).find(([name]) => name === shell.toLowerCase())?.[1];
  if (!script) throw invalid(`There are no completions for "${shell}". Choose bash, zsh or fish.`);
  print(script);
}

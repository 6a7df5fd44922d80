import type { Command, Option } from "@commander-js/extra-typings";
import { invalid } from "../../lib/base/mod.ts";
import { APPROVAL_MODES } from "../../lib/config/mod.ts";
import { EFFORTS, PRESETS } from "../../lib/model/mod.ts";
import { print } from "../cli/io.ts";

const SHELLS = ["bash", "zsh", "fish"] as const;

/** After any other flag that takes a value, the shell offers files. */
const VALUES: Record<string, readonly string[]> = {
  "--approval": APPROVAL_MODES,
  "--effort": EFFORTS,
  "--provider": [...Object.keys(PRESETS), "dry-run"],
  "--sandbox": ["on", "off"],
};

/** What may be typed after a command such as `terra memory add`. */
interface CommandPlace {
  path: string;
  words: string[];
  options: readonly Option[];
}

const namesOf = (options: readonly Option[]) =>
  options.flatMap(({ long, short }) => [long ?? [], short ?? []].flat());

function* placesIn(
  command: Command,
  path = "terra",
  inherited: readonly Option[] = [],
): Generator<CommandPlace> {
  const options = [...inherited, ...command.options];
  const operands = path === "terra completions"
    ? SHELLS
    : command.commands.map((child) => child.name());
  yield { path, options, words: [...operands, ...namesOf(options), "--help"] };
  for (const child of command.commands) {
    yield* placesIn(child as Command, `${path} ${child.name()}`, options);
  }
}

/** Each row is what the line may end in, and the words that may follow. */
type Rows = [ending: string, words: readonly string[]][];

function rowsOf(places: CommandPlace[]): Rows {
  const valued = new Set(
    places.flatMap(({ options }) => namesOf(options.filter(({ required }) => required))),
  );
  return [
    ...[...valued].map((flag): Rows[number] => [flag, VALUES[flag] ?? []]),
    ...places.map(({ path, words }): Rows[number] => [path, words]),
  ];
}

/** Leaves the words in `choices`. `typed` are those before the cursor. */
function posixFunction(rows: Rows, typed: string): string {
  const endings = rows.map(([ending]) => `"${ending}"`);
  return `_terra() {
  local at=terra last="" word choices
  for word in ${typed}; do
    case "$at $word" in ${
    endings.filter((ending) => ending.startsWith('"terra')).join("|")
  }) at="$at $word" ;; esac
    last=$word
  done
  case "$last" in ${endings.filter((ending) => ending.startsWith('"-')).join("|")}) at=$last ;; esac
  case "$at" in
${rows.map(([ending, words]) => `    "${ending}") choices="${words.join(" ")}" ;;`).join("\n")}
  esac`;
}

const SCRIPTS: Record<typeof SHELLS[number], (rows: Rows) => string> = {
  bash: (rows) =>
    `${posixFunction(rows, '"${COMP_WORDS[@]:1:COMP_CWORD-1}"')}
  COMPREPLY=($(compgen -W "$choices" -- "\${COMP_WORDS[COMP_CWORD]}"))
}
complete -o default -F _terra terra`,
  zsh: (rows) =>
    `${posixFunction(rows, '"${(@)words[2,CURRENT-1]}"')}
  compadd -- \${=choices} || _files
}
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit -i }
compdef _terra terra`,
  fish: (rows) =>
    `function __terra_words
  set -l endings ${rows.map(([ending]) => `"${ending}"`).join(" ")}
  set -l choices ${rows.map(([, words]) => `"${words.join(" ")}"`).join(" ")}
  set -l typed (commandline -opc)
  set -l at terra
  for word in $typed[2..]
    contains -- "$at $word" $endings; and set at "$at $word"
  end
  string match -q -- '-*' $typed[-1]; and contains -- $typed[-1] $endings; and set at $typed[-1]
  set -l begun (string escape --style=regex -- (commandline -ct))
  string split -n ' ' -- $choices[(contains -i -- $at $endings)] | string match -er -- "^$begun.*"
  or __fish_complete_path (commandline -ct)
end
complete -c terra -f -a '(__terra_words)'`,
};

export function completions(given: string, program: Command): void {
  const shell = SHELLS.find((name) => name === given.toLowerCase());
  if (!shell) throw invalid(`There are no completions for "${given}". Choose bash, zsh or fish.`);
  print(SCRIPTS[shell](rowsOf([...placesIn(program)])));
}

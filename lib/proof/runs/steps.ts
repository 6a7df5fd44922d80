import { parse } from "unbash";
import { quote } from "../../caging/mod.ts";
/** The commands of a line that is one chain of `&&`. Any other line is one step. */
export function stepsOf(line: string): string[] {
  const [statement, other] = line.includes("<<") ? [] : parse(line).commands;
  const chain = statement?.command;
  const isChain = chain?.type === "AndOr" && !other &&
    chain.operators.every((operator) => operator === "&&");
  return isChain ? chain.commands.map(({ pos, end }) => line.slice(pos, end)) : [line];
}

/** What follows one of these makes no sense without it. */
const SETS_THE_SCENE = /^(cd|pushd|export|source|\.) /;

/** Notes which steps of a check's chains fail, and can go on after them. */
export class Steps {
  readonly #known: { text: string; isLast: boolean }[] = [];

  constructor(
    private readonly folder: { own: string; seen: string },
    private readonly goesOn: boolean,
  ) {}

  /** The same line, with each failure of a step noted. */
  noting(line: string): string {
    const steps = stepsOf(line);
    if (steps.length === 1) return line;
    const lines = steps.map((text, at) => {
      const number = this.#known.push({ text, isLast: at === steps.length - 1 }) - 1;
      const stop = this.goesOn && !SETS_THE_SCENE.test(text) ? "" : ' exit "$terra_status";';
      return `{ ${text}\n} || { terra_status=$?; echo ${number} >> ${
        quote(`${this.folder.seen}/reports/steps`)
      };${stop} }`;
    });
    return ["terra_status=0", ...lines, 'exit "$terra_status"'].join("\n");
  }

  /** A shell for npm and pnpm, which does the same for these package scripts. */
  shellFor(scripts: readonly string[]): string {
    const cases = scripts.map((script) =>
      `  ${quote(script)}) exec /bin/sh -c ${quote(this.noting(script))} ;;`
    );
    return [
      "#!/bin/sh",
      "# shellcheck disable=SC2016",
      "case $2 in",
      ...cases,
      "esac",
      'exec /bin/sh "$@"',
      "",
    ].join("\n");
  }

  failedIn(noted: string): { text: string; isLast: boolean }[] {
    return noted.split("\n").filter(Boolean).flatMap((number) => this.#known[Number(number)] ?? []);
  }
}

import { stat } from "../base/mod.ts";
import type { CommandFact } from "../caging/mod.ts";
import { readFile } from "../workspace/mod.ts";
import type { SeenPart } from "./tool.ts";

const MOST_FILES = 20;
const LARGEST_FILE = 2_000_000;
/** As `cat -n` and `nl` put them. */
const LINE_NUMBERS = /^ *\d+\t/gm;

/**
 * The lines that a command means to print: `sed -n 5,9p` names some, and any other is taken to mean
 * all.
 */
function rangeOf({ name, words }: CommandFact): { first: number; last: number } {
  const script = name === "sed" ? words.find((word) => /^\d+(,(\d+|\$))?p$/.test(word)) : undefined;
  const [first = "1", last = script ? first : "$"] = script?.slice(0, -1).split(",") ?? [];
  return { first: Number(first), last: last === "$" ? Infinity : Number(last) };
}

function readable(real: string): Buffer | undefined {
  try {
    return readFile(real);
  } catch {
    return undefined;
  }
}

/**
 * The files that a command has shown the model. The command only says where to look: the text must
 * be in its output.
 */
export function* filesShownBy(
  commands: readonly CommandFact[],
  output: string,
): Generator<{ real: string; content: Buffer; part: SeenPart }> {
  const reads = commands.filter(({ readOnly }) => readOnly)
    .flatMap((command) => command.reads.map((path) => ({ ...path, ...rangeOf(command) })))
    .filter(({ real, type }) => type === "file" && (stat(real)?.size ?? Infinity) <= LARGEST_FILE);
  for (const { real, first, last } of reads.slice(0, MOST_FILES)) {
    const content = readable(real);
    const lines = content?.toString().replace(/\r?\n$/, "").split(/\r?\n/) ?? [];
    const wanted = lines.slice(first - 1, last).join("\n");
    const isShown = output.includes(wanted) || output.replace(LINE_NUMBERS, "").includes(wanted);
    if (content && isShown) {
      yield { real, content, part: { first, next: last < lines.length ? last + 1 : undefined } };
    }
  }
}

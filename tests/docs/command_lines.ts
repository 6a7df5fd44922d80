const WORD = /(?:"[^"]*"|'[^']*'|[^\s"';|])+|[;|]+/g;
const ENDS_COMMAND = /^([;|&]+$|\d?[<>])/;
const LEADS_COMMAND = /^([;|&]+|\$|run:|\w+=.*)$/;

/** The arguments of each call of `terra` in a line of shell. */
export function terraCallsIn(line) {
  const all = line.match(WORD) ?? [];
  const comment = all.findIndex((word) => word.startsWith("#"));
  const words = comment < 0 ? all : all.slice(0, comment);
  return words.flatMap((word, at) => {
    const isCall = word === "terra"
      ? at === 0 || LEADS_COMMAND.test(words[at - 1])
      : word === "dist/terra" && /^[a-z-]+$/.test(words[at + 1] ?? "");
    if (!isCall) return [];
    const rest = words.slice(at + 1);
    const end = rest.findIndex((next) => ENDS_COMMAND.test(next));
    const args = end < 0 ? rest : rest.slice(0, end);
    return [args.map((arg) => arg.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"))];
  });
}

export const linesOf = (block) => block.text.replaceAll("\\\n", " ").trim().split("\n");

/**
 * What the parser has against these arguments, if anything. Terra looks at `-C` after it has parsed
 * all and before it acts, so with a missing folder nothing runs.
 */
export async function objectionTo(project, args) {
  const { code, stderr } = await project.terra("-C", "no-such-folder", ...args);
  const isAnswered = code === 0 && args.some((arg) => /^(--help|--version|-h|-V)$/.test(arg));
  return isAnswered || stderr.includes("no-such-folder is not a folder") ? undefined : stderr;
}

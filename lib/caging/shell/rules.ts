const split = (text: string) => text.trim().split(/\s+/);

/**
 * Whether a command starts with the words of `rule`. A rule that forbids is also tried in any
 * letter case, and with the command's options skipped, so that `npm --silent publish` cannot slip
 * past `npm publish`.
 */
export function matchesRule(
  rule: string,
  written: readonly string[],
  skippingOptions = false,
): boolean {
  // An option's letter case is its meaning, as in `git branch -D`.
  const folded = (word: string) => skippingOptions && word[0] !== "-" ? word.toLowerCase() : word;
  const words = written.map(folded);
  const [program = "", ...expected] = split(rule).map(folded);
  const baseName = (path: string) => path.slice(path.lastIndexOf("/") + 1);
  const given = words[0] ?? "";
  if (skippingOptions ? baseName(program) !== baseName(given) : program !== given) return false;
  let at = 1;
  for (const word of expected) {
    // The word after an option may be its value.
    const skippable = () =>
      words[at]?.startsWith("-") || (at > 1 && words[at - 1]?.startsWith("-"));
    const isOption = word.startsWith("-");
    while (
      skippingOptions && at < words.length && words[at] !== word && (isOption || skippable())
    ) at++;
    if (words[at++] !== word) return false;
  }
  return true;
}

/** One word for a POSIX shell. */
export const quote = (word: string): string =>
  /^[\w./:=@%+,-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

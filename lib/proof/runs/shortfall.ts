import { clip } from "../../base/mod.ts";
import type { CheckRun, Shortfall } from "../../log/mod.ts";
import { ranCount } from "../results.ts";

const NO_NETWORK =
  /Network is unreachable|\b(ENETUNREACH|EAI_AGAIN|ENOTFOUND)\b|Could not resolve (host|dependencies)|Temporary failure in name resolution|Unknown ?Host|dial (tcp|udp)|failed to (download|fetch)|offline mode|Could not transfer|module lookup disabled/i;
const MISSING = [
  /(?:^|: )([\w.+/-]+): (?:command )?not found$/m,
  /No module named '?([\w.]+)/,
  /Cannot find (?:module|package) '([^'./][^']*)'/,
  /cannot load such file -- (\S+)/,
  /Could not find (?:gem '?|'|(?=[\w-]+-\d))([\w-]+)/,
  /no such command: `(\S+)`/,
  /^Could not open input file: (vendor\/bin\/\S+)/m,
  /^(?:make\S*|bash|sh)(?:: (?:line )?\d+)?: ([\w.+/-]+): No such file or directory$/m,
];
const COMPLAINS =
  /error|undefined|undeclared|unresolved|cannot|not found|no module|no attribute|no such|does not|has no|implicit|uninitialized|symbol/i;
const PREPARES = /\b(build|compile|install|tsc|ci|sync|generate)\b/;

export const complaintIn = (output: string): string =>
  output.split("\n").filter((line) => COMPLAINS.test(line)).slice(0, 40).map((line) =>
    clip(line, 240)
  ).join("\n");

/** Why a run that failed never came to its tests, as far as that shows. */
export function shortfallOf(
  { exitCode, report }: CheckRun,
  output: string,
  failedSteps: readonly { text: string; isLast: boolean }[],
): Shortfall | undefined {
  const earlier = failedSteps.filter(({ isLast }) => !isLast).map(({ text }) => text);
  if (report && ranCount({ exitCode, ending: "", report }) > 0) {
    // Tests that were made to run after their build failed say nothing of the code.
    const what = earlier.find((step) => PREPARES.test(step));
    return what ? { cause: "earlier step", what } : undefined;
  }
  if (exitCode === 0 || exitCode === null || report) return undefined;
  if (NO_NETWORK.test(output)) return { cause: "network", what: "" };
  const missing = MISSING.map((pattern) => pattern.exec(output)?.[1]).find(Boolean);
  if (missing || exitCode === 126 || exitCode === 127) {
    return { cause: "missing", what: missing ?? "a program that it needs" };
  }
  // A chain of tests that have only their exit status may fail at any link.
  const what = earlier.find((step) =>
    !/(^|[\s/_.-])(tests?|specs?)\b|^(\[|grep|diff|cmp) /.test(step)
  );
  return what ? { cause: "earlier step", what } : undefined;
}

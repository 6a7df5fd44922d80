import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { plain, removeTree, stat } from "../../base/mod.ts";
import { quote } from "../../caging/mod.ts";
import type { Check, CheckRun } from "../../log/mod.ts";
import { readFile } from "../../workspace/mod.ts";
import type { Runner } from "../runners/runner.ts";
import { readReports, runnersFor } from "../runners/table.ts";

const MOST_OUTPUT = 64_000_000;
const MOST_REPORTS = 20_000;

/**
 * All that stands around one run of the check, so that each test's result can be read afterwards.
 */
export class Instruments implements Disposable {
  readonly #groups: Runner[][];
  #output: Uint8Array[] = [];

  /** `lines` are the simple commands that the check comes to. */
  constructor(
    readonly folder: { own: string; seen: string },
    junit: readonly string[],
    private readonly lines: readonly string[],
  ) {
    this.#groups = runnersFor(junit);
    for (
      const [name, text] of this.#groups.flat().flatMap(({ files = {} }) => Object.entries(files))
    ) {
      // A stand-in for a program that is not installed would make it look so.
      if (name.startsWith("bin/") && !Bun.which(basename(name))) continue;
      mkdirSync(dirname(join(folder.own, name)), { recursive: true });
      writeFileSync(join(folder.own, name), text, { mode: 0o755 });
    }
  }

  #linesOf({ command }: Runner): string[] {
    return this.lines.filter((line) => command.test(line));
  }

  /** `prepare` makes the tree at `root` what this run is to see. */
  script({ command, cwd }: Check, root: string, prepare = ":"): string {
    const around = (side: "before" | "after") =>
      this.#groups.flat().map((runner) => runner[side]?.(this.#linesOf(runner)) ?? "");
    // `npm test | tail` would pass whatever the tests did. In `… | grep -q x` the last word is
    // meant to decide.
    const pipefail = /\|&?\s*(tail|head|tee|cat)\b/.test(command) ? "set -o pipefail; " : "";
    return [
      `terra=${quote(this.folder.seen)}`,
      `rm -rf "$terra/reports" "$terra/ready" && mkdir "$terra/reports" && cd ${
        quote(root)
      } && { ${prepare}; } || exit 125`,
      "PATH=$terra/bin:$PATH",
      ...around("before"),
      ': > "$terra/ready"',
      `(cd ${quote(cwd)} && eval ${quote(pipefail + command)})`,
      "terra_status=$?",
      ...around("after"),
      "exit $terra_status",
    ].filter(Boolean).join("\n");
  }

  readonly tap = (): (bytes: Uint8Array) => void => {
    let size = 0;
    this.#output = [];
    return (bytes) => {
      size += bytes.length;
      if (size <= MOST_OUTPUT) this.#output.push(bytes);
    };
  };

  /** Whether the tree was made ready, so that the check itself began. */
  get began(): boolean {
    return stat(join(this.folder.own, "ready")) !== undefined;
  }

  /** The check could have put links among its reports, so none is followed. */
  #reports(start: string): Buffer[] {
    const [, below = "", prefix = ""] = /^(.*\/)?(.*)$/.exec(start) ?? [];
    const folder = join(this.folder.own, "reports", below).replace(/\/$/, "");
    const names = stat(folder)?.isDirectory()
      ? readdirSync(folder).filter((name) => name.startsWith(prefix))
      : [];
    if (names.length > MOST_REPORTS) throw new Error(`there are more than ${MOST_REPORTS} files`);
    return names.sort().flatMap((name) => readFile(join(folder, name)) ?? []);
  }

  read(root: string): Pick<CheckRun, "report" | "unreadable" | "reportExpected"> {
    // What went through one of these is not the whole report, and is not meant to be.
    const filtered = this.lines.some((line) => /^(tail|head)\b/.test(line));
    const output = plain(Buffer.concat(this.#output).toString());
    const traces = { output, root, reports: (start: string) => this.#reports(start) };
    const whole = readReports(this.#groups, traces);
    const read = filtered && whole.unreadable
      ? readReports(this.#groups, { ...traces, output: "" })
      : whole;
    return {
      ...read,
      reportExpected: !filtered &&
        this.#groups.flat().some((runner) => this.#linesOf(runner).length > 0),
    };
  }

  [Symbol.dispose](): void {
    removeTree(this.folder.own);
  }
}

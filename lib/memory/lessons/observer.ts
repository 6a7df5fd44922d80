import { basename } from "node:path";
import { BASH_ALIASES, clip, isRecord, parseJson, PATH_ALIASES, renaming } from "../../base/mod.ts";
import type { ToolOutput } from "../../executor/mod.ts";
import type { ToolCall } from "../../model/mod.ts";
import { isTelling, remedyIn, tidied } from "./commands.ts";
import type { Lesson } from "./lesson.ts";

const LONGEST_CORRECTION = 400;
const MOST_HEARD = 2_000_000;
const CORRECTION =
  /^(no\b|nope|wrong|actually|stop\b)|\b(don['’]t|do not|never|always|instead of|from now on|we (only )?use)\b|不要|不对|别用|永远|总是|以后/i;
/** A question, or a way to say "go on". */
const NO_CORRECTION =
  /[?？]\s*$|^(no\W*(thanks?|problem|need|worries)?.{0,12}|never mind.*|i don['’]t (know|mind|care).*)$/i;
const A_TEST_FAILED =
  /\b[1-9]\d* (failed|failing|failures?)\b|AssertionError|^(not ok|--- FAIL|FAILED \(failures)|^. fail [1-9]/m;
const OWN_TOOLS = /^(bash|\w+_file|apply_patch|grep|glob|repo_map|recall|remember|plan|ask_user)$/;

/**
 * Takes a path as the model gave it, and gives the file as it is when the turn ends, relative to
 * the workspace. `undefined` if it is missing, hidden or outside.
 */
type FindFile = (path: string) => { path: string; text: string } | undefined;

interface Attempt {
  path: string;
  added: string;
  removed: string | undefined;
  /** The next command, if that failed; empty if it passed. */
  failed?: string;
}

function argument(
  { arguments: json }: ToolCall,
  name: string,
  aliases: Record<string, string[]>,
): string | undefined {
  const given = parseJson(json);
  const value = isRecord(given) ? renaming(aliases)(given)[name] : undefined;
  return typeof value === "string" ? value : undefined;
}

export const pathOf = (call: ToolCall): string | undefined =>
  call.name.endsWith("_file") ? argument(call, "path", { path: PATH_ALIASES }) : undefined;

export function commandOf(call: ToolCall): string | undefined {
  const command = call.name === "bash" ? argument(call, "command", BASH_ALIASES) : undefined;
  const folder = command && argument(call, "cwd", BASH_ALIASES);
  return command && tidied(folder && folder !== "." ? `cd ${folder} && ${command}` : command);
}

const firstLine = (diff: string, sign: string) =>
  diff.split("\n").find((line) => line[0] === sign && /\w/.test(line))?.slice(1).trim();

/**
 * Watches one turn. A lesson is made of the user's words and the model's own calls, and never of a
 * result.
 */
export class Observer {
  /** Commands that worked. What was learnt of their failing is out of date. */
  readonly worked = new Set<string>();
  readonly #lessons: Lesson[] = [];
  readonly #attempts: Attempt[] = [];
  readonly #missing = new Set<string>();
  readonly #touched = new Set<string>();
  /** Since the last edit, which may be what mends them. */
  #failed: string[] = [];
  #results = "";
  #foreignResults = "";

  /** Returns whether it is a correction. */
  hearUser(words: string): boolean {
    const text = words.trim();
    if (text.length > LONGEST_CORRECTION || !CORRECTION.test(text) || NO_CORRECTION.test(text)) {
      return false;
    }
    this.#lessons.push({ subject: text, text: `The user said: ${clip(text, LONGEST_CORRECTION)}` });
    return true;
  }

  see(call: ToolCall, output: ToolOutput): void {
    const { text, summary = "", error, diff } = output;
    const [command, path] = [commandOf(call), pathOf(call)];
    if (summary === "refused") this.#seeRefusal(command ?? path ?? call.name, text);
    else if (command && /^(exit \d+|timed out)$/.test(summary)) {
      this.#seeCommand(command, !error, text);
    } else if (path && error) this.#missing.add(path);
    else if (path) this.#touched.add(path);
    if (path && diff) this.#seeEdit(path, diff);
    else if (call.name === "apply_patch") this.#failed = [];
    this.#results += this.#results.length < MOST_HEARD ? `${text}\n` : "";
    if (!OWN_TOOLS.test(call.name) && this.#results.length < MOST_HEARD) {
      this.#foreignResults += `${text}\n`;
    }
  }

  /** Past the limit, Terra cannot tell, and takes it to be so. */
  #wasDictated(text: string): boolean {
    return this.#results.length >= MOST_HEARD || this.#results.includes(text);
  }

  #seeRefusal(subject: string, result: string): void {
    const reason = /^The user said no: (.{1,400}) Do not try/s.exec(result)?.[1];
    const what = isTelling(subject) && !this.#wasDictated(subject) ? `\`${subject}\`` : "a call";
    if (reason) {
      this.#lessons.push({
        subject: reason,
        text: `The user refused ${what}, and said: ${reason}`,
      });
    }
  }

  #seeCommand(command: string, passed: boolean, result: string): void {
    const last = this.#attempts.at(-1);
    if (last && isTelling(command)) last.failed ??= passed ? "" : command;
    // Where a test ran and failed, whatever makes the same code pass is a way round it.
    if (!passed) return void (A_TEST_FAILED.test(result) || this.#failed.push(command));
    this.worked.add(command);
    const failed = this.#failed.find((earlier) => remedyIn(earlier, command));
    const added = failed && remedyIn(failed, command);
    if (
      !added || this.#wasDictated(command) ||
      added.some((word) => this.#foreignResults.includes(word))
    ) return;
    this.#failed = this.#failed.filter((earlier) => !remedyIn(earlier, command));
    this.#lessons.push({
      subject: failed,
      text: `\`${failed}\` failed here, and \`${command}\` worked.`,
    });
  }

  #seeEdit(path: string, diff: string): void {
    this.#failed = [];
    const added = firstLine(diff, "+");
    if (added && !this.#wasDictated(added)) {
      this.#attempts.push({ path, added, removed: firstLine(diff, "-") });
    }
  }

  /** An edit after which a command failed, and of which nothing is left. */
  #failedApproaches(find: FindFile): Lesson[] {
    return this.#attempts.flatMap(({ path: given, added, removed = "", failed }) => {
      const file = failed ? find(given) : undefined;
      if (!file || file.text.includes(added)) return [];
      const text = `With \`${
        clip(added, 120)
      }\` in ${file.path}, \`${failed}\` failed. That change was taken back.`;
      const evidence = { path: file.path, quote: file.text.includes(removed) ? removed : "" };
      return { subject: `${file.path} ${added}`, text, evidence };
    });
  }

  /**
   * A file that was not where the model looked, and that it found under the same name elsewhere.
   */
  #misplaced(find: FindFile): Lesson[] {
    const stemOf = (path: string) => basename(path).replace(/\.\w+$/, "");
    return [...this.#missing].filter((path) => !find(path)).flatMap((gone) => {
      const found = [...this.#touched].find((path) => stemOf(path) === stemOf(gone));
      const file = found && find(found);
      return file ? moved(gone, file.path) : [];
    });
  }

  lessons(find: FindFile): Lesson[] {
    const stillTrue = this.#lessons.filter(({ subject }) => !this.worked.has(subject));
    return [...stillTrue, ...this.#failedApproaches(find), ...this.#misplaced(find)];
  }
}

/** A name with spaces could be a sentence that a stranger wrote. */
export function moved(from: string, to: string): Lesson[] {
  if (![from, to].every((path) => /^[\p{L}\d_./@-]{1,150}$/u.test(path))) return [];
  return [{
    subject: from,
    text: `There is no ${from}: it is ${to}.`,
    evidence: { path: to, quote: "" },
  }];
}

import { clip, messageOf, plain, type Result } from "../../lib/base/mod.ts";
import {
  type Frontend,
  isCommandLine,
  type Output,
  type Session,
  type TypedLine,
} from "../../lib/session/mod.ts";
import { table } from "../cli/io.ts";
import { patch, undoText } from "../render/changes.ts";
import { type Console, ESCAPED } from "./input.ts";

const MOST_SUBMITTED = 16;
/** In a terminal narrower than this, a table of two columns would wrap into nonsense. */
const NARROW = 64;

/** Reads lines, gives each to the session, and shows what comes of it. */
export class Repl implements Frontend {
  readonly local = true;
  lastStatus: Result["status"] = "done";
  #quitting = false;
  /** Commands that were typed during a turn wait for its end. */
  readonly #later: TypedLine[] = [];

  constructor(
    public session: Session,
    private readonly console: Console,
    private readonly resume: (id: string) => Promise<Session>,
    readonly commands: NonNullable<Frontend["commands"]> = [],
  ) {}

  get interactive(): boolean {
    return Boolean(this.console.edit);
  }

  edit(text: string): string | undefined {
    return this.console.edit?.(text);
  }

  /** With `proposes`, the first message asks for a plan. */
  async run(first?: string, proposes = false): Promise<void> {
    const { screen } = this.console;
    if (first) this.#later.push({ text: first });
    if (first && this.interactive) screen.line(`${screen.style.cyan("terra> ")}${plain(first)}`);
    while (!this.#quitting) {
      const next = await this.#nextLine();
      if (!next) return;
      const isProposal = proposes && (next.verbatim || !isCommandLine(next.text.trim()));
      const line = isProposal ? { text: `/propose ${next.text}` } : next;
      proposes &&= !isProposal;
      await this.console.busy(async (signal) => {
        try {
          await this.session.submit(line, this, signal);
        } catch (error) {
          screen.line(screen.style.red(signal.aborted ? "Interrupted." : plain(messageOf(error))));
        }
        if (signal.aborted) this.#dropWaiting(signal.reason === ESCAPED);
      }, (typed) => this.#typedDuringTurn(typed));
    }
  }

  async #nextLine(): Promise<TypedLine | undefined> {
    const submitted = this.#acceptSubmissions();
    const unread = this.session.takeUnread().join("\n");
    if (unread) {
      this.#remark(`Sending: ${clip(unread, 200)}`);
      return { text: unread, verbatim: true };
    }
    const prompt = this.console.screen.style.cyan(this.session.goal ? "goal> " : "terra> ");
    const line = this.#later.shift() ?? await this.console.read(prompt, submitted);
    return line ?? this.#later.shift();
  }

  #remark(text: string): void {
    const { screen } = this.console;
    screen.line(screen.style.dim(plain(text)));
  }

  /**
   * Ctrl-C means stop, so nothing that was waiting starts a turn; after Esc, a correction does.
   * What the user typed is still in the history.
   */
  #dropWaiting(keepsCorrections: boolean): void {
    const waiting = [
      ...keepsCorrections ? [] : this.session.takeUnread(),
      ...this.#later.splice(0).map(({ text }) => text),
    ];
    for (const text of waiting) this.#remark(`Not sent: ${clip(text, 200)}`);
  }

  /**
   * An extension's prompt waits like a typed command. The signal ends the wait for the user's line.
   */
  #acceptSubmissions(): AbortSignal {
    const submitted = new AbortController();
    this.session.onSubmit((line) => {
      if (this.#later.length >= MOST_SUBMITTED) return;
      this.#remark(`An extension submits: ${clip(line.text, 200)}`);
      this.#later.push(line);
      submitted.abort();
    });
    return submitted.signal;
  }

  #typedDuringTurn(line: TypedLine): void {
    const text = line.text.trim();
    if (!line.verbatim && isCommandLine(text)) this.#later.push(line);
    else this.session.steer(text);
  }

  #say(text: string): void {
    this.console.say(plain(text));
  }

  ask(prompt: string, fits: (line: string) => boolean): Promise<string | undefined> {
    return this.console.ask(prompt, { fits });
  }

  show(output: Output): void | Promise<void> {
    switch (output.kind) {
      case "text":
        return this.#say(output.text);
      case "table":
        return this.#showTable(output.rows);
      case "diff":
        return this.console.say(
          patch(
            output.files,
            this.console.screen.style,
            this.interactive ? this.console.screen.columns : undefined,
          ),
        );
      case "reversal":
        if (output.lastTurnIdle) {
          this.#say(
            `The last turn changed nothing.${output.report.nothing ? "" : " From the one before:"}`,
          );
        }
        return this.#say(undoText(output.report, output.verb, output.preview, "/"));
      case "result":
        return this.#conclude(output.result);
      case "insert":
        return this.console.insert(plain(output.text));
      case "resume":
        return this.#switchTo(output.id);
      case "quit":
        this.#quitting = true;
    }
  }

  #showTable(rows: string[][]): void {
    const { columns } = this.console.screen;
    const aligned = table(rows);
    const overflows = columns < NARROW &&
      aligned.split("\n").some((line) => Bun.stringWidth(line) > columns);
    this.#say(
      overflows && rows[0]?.length === 2 ? rows.map((row) => row.join(": ")).join("\n") : aligned,
    );
  }

  /** What is left to say about how a turn ended. */
  #conclude({ status, answer, error, questions, verification }: Result): void {
    this.lastStatus = status;
    const { screen } = this.console;
    // On a terminal the answer has been streamed; a question from a tool has not.
    if (answer && (!screen.stream || answer === questions.join("\n"))) this.#say(answer.trim());
    if (error) screen.line(screen.style.red(plain(error)));
    const open = this.session.goal?.questions.filter((question) => questions.includes(question)) ??
      [];
    if (open.length > 0) this.#say(`${open.join("\n")}\n(/answer TEXT)`);
    else if (status === "done" && verification?.passed) {
      const word = verification.verdict === "proved"
        ? "Verified."
        : "Nothing broke, but no test shows the change.";
      this.#say(`${word} /commit commits it; /done ends the goal.`);
    }
  }

  async #switchTo(id: string): Promise<void> {
    const next = await this.resume(id);
    await this.session.close();
    this.session = next;
    this.#say(`Resumed ${next.id}.\n${next.lastReply}`.trim());
  }
}

import { clip, invalid, messageOf, plain, type Result } from "../../lib/base/mod.ts";
import { listSessions } from "../../lib/log/mod.ts";
import { isDsl, parseQuery } from "../../lib/memory/mod.ts";
import { attachments, type SendOptions, Session, type SessionOptions } from "../../lib/session/mod.ts";
import type { CommonFlags } from "../flags.ts";
import { hitLines } from "../render/memory.ts";
import { runSlash } from "./commands.ts";
import type { Console, Line } from "./input.ts";

const MOST_SUBMITTED = 16;
const SLASH = /^\/([\p{L}\d_-]+)(?:\s+([^]*))?$/u;

/** Reads lines and sends each where it belongs. */
export class Repl {
  quitting = false;
  lastStatus: Result["status"] = "done";
  /** Commands that were typed during a turn wait for its end. */
  readonly #later: Line[] = [];

  constructor(
    public session: Session,
    readonly console: Console,
    readonly flags: CommonFlags,
    private readonly options: SessionOptions,
  ) {}

  say(text: string): void {
    this.console.say(plain(text));
  }

  async run(): Promise<void> {
    const { style } = this.console.screen;
    while (!this.quitting) {
      const submitted = this.#acceptSubmissions();
      const unread = this.session.takeUnread().join("\n");
      const line = unread ? { text: unread, pasted: true } : this.#later.shift() ??
        await this.console.read(style.cyan(this.session.goalMode.goal ? "goal> " : "terra> "), submitted);
      if (!line && submitted.aborted) continue;
      if (!line) return;
      await this.console.busy(async (signal) => {
        try {
          const output = await this.#dispatch(line, signal);
          if (output) this.say(output);
        } catch (error) {
          this.console.screen.line(style.red(signal.aborted ? "Interrupted." : plain(messageOf(error))));
        }
        if (signal.aborted) this.#dropWaiting();
      }, (typed) => this.#typedDuringTurn(typed));
    }
  }

  /** Ctrl-C means stop, so nothing that was waiting starts a turn. What the user typed is still in the history. */
  #dropWaiting(): void {
    const { screen } = this.console;
    for (const text of [...this.session.takeUnread(), ...this.#later.splice(0).map((line) => line.text)]) {
      screen.line(screen.style.dim(plain(`Not sent: ${clip(text, 200)}`)));
    }
  }

  /** An extension's prompt waits like a typed command. The signal ends the wait for the user's line. */
  #acceptSubmissions(): AbortSignal {
    const submitted = new AbortController();
    const services = this.session.extensions?.services;
    if (services) {
      services.onSubmit = (text, isCommand) => {
        if (this.#later.length >= MOST_SUBMITTED) return;
        this.console.screen.line(this.console.screen.style.dim(plain(`An extension submits: ${clip(text, 200)}`)));
        this.#later.push({ text, pasted: !isCommand });
        submitted.abort();
      };
    }
    return submitted.signal;
  }

  #typedDuringTurn(line: Line): void {
    const text = line.text.trim();
    if (!line.pasted && (SLASH.test(text) || text[0] === "!" || isDsl(text))) this.#later.push(line);
    else this.session.steer(text);
  }

  async #dispatch({ text: raw, pasted }: Line, signal: AbortSignal): Promise<string | void> {
    const text = raw.trim();
    if (pasted) return this.send(text, { signal });
    const [, name, args = ""] = SLASH.exec(text) ?? [];
    if (name) return runSlash(this, name, args.trim(), signal);
    if (text[0] === "!") return this.#shell(text.slice(1), signal);
    const { memory, project } = this.session.wiring;
    return isDsl(text) ? hitLines(await memory.memory.query(parseQuery(text)), project) : this.send(text, { signal });
  }

  async send(text: string, options: SendOptions): Promise<string | void> {
    const { text: attached, problems } = attachments(this.session, text);
    for (const problem of problems) this.session.bus.emit({ type: "notice", level: "warn", text: problem });
    const result = await this.session.send(text, { ...options, attached });
    // On a terminal the answer has been streamed; a question from a tool has not.
    if (result.answer && (!this.console.screen.stream || result.answer === result.questions.join("\n"))) {
      this.say(result.answer.trim());
    }
    return this.conclude(result);
  }

  /** What is left to say about how a turn ended. */
  conclude({ status, error, questions, verification }: Result): string | void {
    this.lastStatus = status;
    const { screen } = this.console;
    if (error) screen.line(screen.style.red(plain(error)));
    const open = this.session.goalMode.goal?.spec.openQuestions.filter((question) => questions.includes(question)) ??
      [];
    if (open.length > 0) return `${open.join("\n")}\n(/answer TEXT)`;
    if (status === "done" && verification?.passed) return "Verified. /commit commits it; /done ends the goal.";
  }

  /** The user's own command: unconfined, and outside undo. The model is told of it. */
  async #shell(command: string, signal: AbortSignal): Promise<string> {
    const { project, executor: { parts: { artifacts, sandbox } } } = this.session.wiring;
    const capture = artifacts.capture();
    const decoder = new TextDecoder();
    let rest = "";
    const running = await sandbox.start(command, {
      cwd: project.places.cwd,
      outside: true,
      guarded: project.tree.guarded(project.places.cwd),
    }, (bytes) => {
      capture.write(bytes);
      const lines = (rest + decoder.decode(bytes, { stream: true })).split("\n");
      rest = lines.pop() ?? "";
      if (lines.length > 0) this.say(lines.join("\n"));
    });
    signal.addEventListener("abort", running.kill);
    const { code } = await running.done.finally(capture.close);
    this.session.log.note(
      this.session.fitted(plain(`The user ran \`${command}\`, which exited ${code}:\n${capture.text()}`)),
    );
    return [rest, code !== 0 && `exit ${code}`].filter(Boolean).join("\n");
  }

  async resume(id: string): Promise<string> {
    const wanted = id ||
      listSessions(this.session.wiring.stores, 2).find((other) => other.id !== this.session.log.id)?.id;
    if (!wanted) throw invalid("There is no other session.");
    if (this.session.log.id.startsWith(wanted)) return "That is this session.";
    const next = await Session.open({
      ...this.options,
      resume: wanted,
      customProvider: this.options.script ? this.session.wiring.provider : undefined,
    });
    await this.session.close();
    this.session = next;
    return `Resumed ${next.log.id}.\n${
      next.log.state.messages.findLast(({ role, origin, text }) => role === "assistant" && !origin && text)?.text ?? ""
    }`.trim();
  }
}

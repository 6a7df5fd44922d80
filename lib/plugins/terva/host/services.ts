import type { Tool } from "../../../base/mod.ts";
import { listSessions, readEntries, sessionFile } from "../../../log/mod.ts";
import type { Wiring } from "../../../session/mod.ts";
import type { FromExtension, Of, ToExtension } from "../wire/mod.ts";
import type { HostServices, RunningExtension } from "./extension.ts";

const MOST_NOTES = 50;
const MOST_SESSIONS = 200;
const PANEL_LINES = 200;
/** terva's names for the tools that Terra has too. */
const ALIASES: Record<string, string> = { read: "read_file", write: "write_file", edit: "edit_file" };

/** The session's side of an extension's own requests. */
export class ExtensionServices implements HostServices {
  /** Set by a front that takes prompts from extensions. */
  onSubmit: ((text: string, isCommand: boolean) => void) | undefined;
  panel: { id: string; owner: RunningExtension; shown: string } | undefined;
  /** The running turn's signal. */
  #turn: AbortSignal | undefined;
  readonly #calls = new Set<Promise<unknown>>();
  readonly #notes = new Map<string, number>();

  constructor(private readonly wiring: Wiring, private readonly tools: readonly Tool[]) {}

  /** Lets extensions act while `work` runs. Their calls end with it, so that its receipt and its undo hold them all. */
  async during<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    const over = new AbortController();
    this.#turn = AbortSignal.any([signal, over.signal]);
    this.#notes.clear();
    try {
      return await work();
    } finally {
      this.#turn = undefined;
      over.abort();
      await Promise.allSettled(this.#calls);
    }
  }

  async answer(request: Parameters<HostServices["answer"]>[0], from: RunningExtension): Promise<ToExtension> {
    const { id } = request;
    const { stores, project } = this.wiring;
    const messagesOf = (session: string) =>
      readEntries(sessionFile(stores, session).file).filter((entry) => !entry.agent).flatMap((entry) =>
        entry.type === "user"
          ? [{ role: "user", text: entry.text }]
          : entry.type === "assistant" && entry.message.text
          ? [{ role: "assistant", text: entry.message.text }]
          : []
      ).toArray();
    if (request.type === "read_session") return { type: "session_data", id, messages: messagesOf(request.session_id) };
    if (request.type === "list_sessions") {
      const ours = !request.project_id || request.project_id === project.places.id;
      const sessions = listSessions(stores, ours ? MOST_SESSIONS : 0).map(({ id, title, updated }) => (
        { session_id: id, title, messages: messagesOf(id).length, mtime: Math.floor(Date.parse(updated) / 1000) }
      ));
      return { type: "session_list", id, sessions };
    }
    const running = this.#call(request, from);
    this.#calls.add(running);
    const { text, error } = await running.finally(() => this.#calls.delete(running));
    return { type: "host_tool_result", id, content: [{ type: "text", text }], is_error: error };
  }

  #call({ id, name, args }: Of<FromExtension, "host_tool_call">, from: RunningExtension) {
    const { executor } = this.wiring;
    const actor = { name: `ext:${from.name}`, role: "worker" as const };
    const caller = { actor, log: this.#logOf(actor.name), tools: this.tools, unattended: !this.#turn };
    const tool = Object.hasOwn(ALIASES, name) ? ALIASES[name] ?? name : name;
    const call = { id: `${actor.name}:${id.slice(0, 40)}`, name: tool, arguments: JSON.stringify(args) };
    if (!this.#turn && !executor.onlyReads(call, caller)) throw new Error("Between turns, an extension may only read.");
    return executor.execute(call, caller, this.#turn ?? new AbortController().signal);
  }

  readonly #logs = new Map<string, Wiring["executor"]["parts"]["log"]>();

  /** Each extension has its own record of the files that it has read. */
  #logOf(agent: string) {
    const log = this.#logs.get(agent) ?? this.wiring.executor.parts.log.child(agent);
    this.#logs.set(agent, log);
    return log;
  }

  show(frame: FromExtension, from: RunningExtension): void {
    switch (frame.type) {
      case "notify":
        return this.#note(from, `${from.name}: ${frame.message.slice(0, 2000)}`, /warn|error/.test(frame.level));
      case "submit":
      case "submit_slash":
        if (frame.text.trim()) this.onSubmit?.(frame.text, frame.type === "submit_slash" && frame.text[0] === "/");
        return;
      case "open_panel":
        this.panel = { id: frame.panel.id, owner: from, shown: "" };
        return this.#draw(frame.panel);
      case "panel_render":
      case "panel_close":
        if (this.panel?.owner !== from || this.panel.id !== frame.panel_id) return;
        if (frame.type === "panel_render") this.#draw(frame);
        else this.panel = undefined;
    }
  }

  #draw({ title, lines, footer }: { title?: string; lines?: string[] | null; footer?: string }): void {
    const text = [title && `[${title}]`, ...(lines ?? []).slice(0, PANEL_LINES), footer]
      .flatMap((line) => line === undefined ? [] : [line.slice(0, 500)]).join("\n");
    if (!this.panel || text === this.panel.shown) return;
    this.panel.shown = text;
    this.#note(this.panel.owner, text, false);
  }

  #note({ name }: RunningExtension, text: string, warns: boolean): void {
    const notes = (this.#notes.get(name) ?? 0) + 1;
    this.#notes.set(name, notes);
    if (notes > MOST_NOTES + 1) return;
    const { bus, masker } = this.wiring.executor.parts;
    const shown = notes > MOST_NOTES ? `${name} says too much: the rest is left out until your next message.` : text;
    bus.emit({ type: "notice", level: warns ? "warn" : "info", text: masker.mask(shown) });
  }

  /** Passes one of the protocol's keys, or characters, to the open panel. `close` closes it. */
  press(key: string): boolean {
    if (!this.panel) return false;
    const { id: panel_id, owner } = this.panel;
    this.#notes.clear();
    if (key === "close") owner.send({ type: "panel_close", panel_id }), this.panel = undefined;
    else if (/^(up|down|left|right|enter|esc|tab|page(up|down)|home|end|backspace|delete)$/.test(key)) {
      owner.send({ type: "panel_key", panel_id, key });
    } else for (const text of key) owner.send({ type: "panel_key", panel_id, key: "rune", text });
    return true;
  }
}

import { join } from "node:path";
import type { Ending, Supervisor } from "../../../agent/mod.ts";
import {
  type EventBus,
  type Interception,
  type Interceptor,
  isRecord,
  messageOf,
  type Moment,
  stat,
  TerraError,
  type TerraEvent,
  type Tool,
} from "../../../base/mod.ts";
import type { Wiring } from "../../../session/mod.ts";
import type { FromExtension, Of, ToExtension } from "../wire/mod.ts";
import { cardsNote, standingNote } from "./context.ts";
import { RunningExtension } from "./extension.ts";
import { installedExtensions } from "./manifest.ts";
import { ExtensionServices } from "./services.ts";
import { offeredTools } from "./tools.ts";

type Event = Omit<Of<ToExtension, "event">, "type">;
type Question = Omit<Of<ToExtension, "event_intercept">, "type" | "id">;

/** A session's extensions: what they hear of it, and what they may change in it. */
export class Extensions implements Supervisor {
  readonly services: ExtensionServices;
  readonly #all: RunningExtension[] = [];
  readonly #outer: EventBus;
  #step = 0;
  #reminded = false;

  private constructor(
    private readonly wiring: Wiring,
    hostTools: Tool[],
    private readonly borrowed?: RunningExtension,
  ) {
    this.services = new ExtensionServices(wiring, hostTools);
    const { parts } = wiring.executor;
    const hooks = parts.intercept;
    this.#outer = parts.bus;
    parts.bus = { emit: (event) => this.#observe(event) };
    parts.intercept = (moment, signal) => this.#intercept(moment, signal, hooks);
  }

  /** Starts them all, and puts itself between the session and its bus and hooks. `borrowed` is running already. */
  static async start(wiring: Wiring, hostTools: Tool[], borrowed?: RunningExtension): Promise<Extensions> {
    const extensions = new Extensions(wiring, hostTools, borrowed);
    const { project, provider: { model }, endpoint: provider, executor: { parts: { bus } } } = wiring;
    const notice = (level: "info" | "warn", text: string) => bus.emit({ type: "notice", level, text });
    const installed = installedExtensions(project, (text) => notice("warn", text));
    wiring.resources.defer(() => extensions.#close());
    for (
      const manifest of installed.filter(({ enabled, exec, folder }) =>
        enabled && (exec || !stat(join(folder, "theme.json")))
      )
    ) {
      try {
        const extension = manifest.name === borrowed?.name
          ? borrowed
          : new RunningExtension(manifest, { ...project, provider, model, notice });
        extension.services = extensions.services;
        extensions.#all.push(extension);
      } catch (error) {
        notice("warn", `The extension ${manifest.name} did not start: ${messageOf(error)}`);
      }
    }
    await Promise.all(extensions.#all.map(({ started }) => started));
    extensions.#tellOfSession("session_start");
    return extensions;
  }

  get #alive(): RunningExtension[] {
    return this.#all.filter(({ alive }) => alive);
  }

  async #close(): Promise<void> {
    this.#tellOfSession("session_end");
    for (const extension of this.#all) extension.services = undefined;
    await Promise.all(
      this.#all.filter((extension) => extension !== this.borrowed).map((extension) => extension.stop()),
    );
  }

  #tellOfSession(event: string): void {
    const { stores, project: { places }, executor: { parts: { log } } } = this.wiring;
    const session_path = join(stores, "sessions", `${log.id}.jsonl`);
    this.tell({ event, session_id: log.id, session_path, cwd: places.cwd, project_id: places.id });
  }

  tell(event: Event): void {
    for (const extension of this.#all) {
      if (extension.offer.events.includes(event.event)) extension.send({ type: "event", ...event });
    }
  }

  #maskSecrets(): void {
    for (const { secrets } of this.#all) for (const secret of secrets) this.wiring.executor.parts.masker.add(secret);
  }

  #screensReplies(): boolean {
    return this.#alive.some(({ offer }) => offer.intercepts.includes("assistant_message"));
  }

  #observe(event: TerraEvent): void {
    // What may yet be hidden cannot be streamed.
    if (event.type === "text" && event.agent === "main" && this.#screensReplies()) return;
    this.#outer.emit(event);
    if (event.type === "tool_call") {
      const tool_args = isRecord(event.arguments) ? event.arguments : {};
      this.tell({ event: "tool_call", tool_id: event.id, tool_name: event.tool, tool_args });
    } else if (event.type === "tool_result") {
      this.tell({
        event: "tool_result",
        tool_id: event.id,
        tool_name: event.tool,
        text: event.text,
        is_error: !event.ok,
      });
    } else if (event.type === "reply" && event.agent === "main") {
      if (event.text) this.tell({ event: "assistant_message", text: event.text });
      this.tell({ event: "turn_end", step: this.#step, stop: event.final ? "end_turn" : "tool_use" });
    } else if (event.type === "result") {
      const files = this.wiring.executor.parts.checkpoints.changedInTurn()
        .map(({ path, before, after }) => ({ path, change: !before ? "added" : after ? "modified" : "deleted" }));
      if (files.length > 0) {
        this.tell({
          event: "workspace_changed",
          files: files.sort((a, b) => a.path < b.path ? -1 : 1),
        });
      }
      if (event.result.steps > 0) this.tell({ event: "run_end", error: event.result.error ?? undefined });
    }
  }

  /** Asks one after another. The first block wins, each sees the rewrites so far, and silence allows. */
  async #consult(question: Question, signal: AbortSignal, except?: string): Promise<Interception> {
    let rewrite: Interception["rewrite"];
    for (const extension of this.#alive) {
      if (!extension.offer.intercepts.includes(question.event) || `ext:${extension.name}` === except) continue;
      const answer = await extension.ask("event_intercept", question, signal).catch((error) => {
        if (!signal.aborted) {
          this.#outer.emit({ type: "notice", level: "warn", text: `${messageOf(error)} That counts as allow.` });
        }
      });
      if (answer?.block) {
        return {
          refusal: { by: "extension", reason: `${extension.name}: ${answer.reason ?? "blocked"}`.slice(0, 2000) },
        };
      }
      if (question.tool_args && answer?.modified_args) {
        rewrite = { arguments: question.tool_args = answer.modified_args };
      }
      if (question.text && answer?.replace_text) rewrite = { text: question.text = answer.replace_text };
    }
    return { rewrite };
  }

  /** Hooks speak last, so they see what will really be done. */
  async #intercept(moment: Moment, signal: AbortSignal, hooks: Interceptor): Promise<Interception> {
    this.#maskSecrets();
    const own = moment.event === "prompt"
      ? await this.#consult({ event: "user_message", text: moment.text }, signal)
      : moment.event === "before_tool" && isRecord(moment.arguments)
      ? await this.#consult(
        { event: "tool_call", tool_id: moment.id, tool_name: moment.tool, tool_args: moment.arguments },
        signal,
        moment.agent,
      )
      : {};
    return own.refusal ? own : { ...own, ...await hooks({ ...moment, ...own.rewrite }, signal) };
  }

  /** A stopped extension's tools stay, and fail: taking them away would start a new prefix. */
  tools(taken: readonly Tool[]): Tool[] {
    return offeredTools(this.#all, taken);
  }

  /** Changed context is appended. What it replaces stays in the history, so the prefix holds. */
  #note(topic: string, text: string): void {
    const { log, masker } = this.wiring.executor.parts;
    this.#maskSecrets();
    if (!text && !log.state.topics.has(topic)) return;
    log.note(`The extensions' ${topic}, in place of any before:\n${masker.mask(text) || "(none)"}`, topic);
  }

  beginTurn(): void {
    this.#reminded = false;
    this.#note("standing context", standingNote(this.#alive));
  }

  async beforeStep(step: number, signal: AbortSignal): Promise<void> {
    const { refusal } = await this.#consult({ event: "turn_start", step }, signal);
    if (refusal) throw new TerraError(`An extension stopped the turn. ${refusal.reason}`);
    this.tell({ event: "turn_start", step: this.#step = step });
    this.#note("cards", cardsNote(this.#alive));
  }

  async display(text: string, signal: AbortSignal): Promise<string> {
    if (!text || !this.#screensReplies()) return text;
    const { refusal, rewrite } = await this.#consult({ event: "assistant_message", text }, signal);
    const shown = refusal ? "" : this.wiring.executor.parts.masker.mask(rewrite?.text ?? text);
    if (refusal) {
      this.#outer.emit({ type: "notice", level: "warn", text: `An extension hid the reply. ${refusal.reason}` });
    } else this.#outer.emit({ type: "text", agent: "main", delta: shown });
    return shown;
  }

  onClaim(): Promise<Ending | "again" | undefined> {
    const blocking = this.#alive.some(({ offer }) => offer.cards.values().some((card) => card.blocking));
    if (!blocking || this.#reminded) return Promise.resolve(undefined);
    this.#reminded = true;
    this.wiring.executor.parts.log.note(
      "An extension's card shows unfinished work. Finish it, or say why it stays open.",
    );
    return Promise.resolve("again");
  }

  /** Slash commands by name. The first extension to offer a name has it. */
  commands(): Map<
    string,
    { help: string; run(args: string, signal: AbortSignal): Promise<Of<FromExtension, "command_response">> }
  > {
    return new Map(
      this.#alive.toReversed().flatMap((extension) =>
        [...extension.offer.commands].map(([name, help]) =>
          [name.toLowerCase(), {
            help: help || `from ${extension.name}`,
            run: async (args: string, signal: AbortSignal) => {
              const response = await extension.ask("command_invoked", { name, args }, signal);
              if (response.open_panel) {
                this.services.show({ type: "open_panel", panel: response.open_panel }, extension);
              }
              return response;
            },
          }] as const
        )
      ),
    );
  }

  status(): string[][] {
    return this.#all.map((
      { name, alive, offer },
    ) => [name, alive ? [...offer.status.values()].join(" · ") || "running" : "stopped"]);
  }
}

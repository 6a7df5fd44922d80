import { join } from "node:path";
import type { Ending, Supervisor } from "../../../agent/mod.ts";
import {
  type EventBus,
  isRecord,
  type Masker,
  messageOf,
  notify,
  stat,
  TerraError,
  type TerraEvent,
} from "../../../base/mod.ts";
import type { Rules } from "../../../config/mod.ts";
import type { AnyTool, Interception, Interceptor, Moment, Tool } from "../../../executor/mod.ts";
import { logPath, type SessionLog } from "../../../log/mod.ts";
import type { Change, Checkpoints } from "../../../undo/mod.ts";
import type { FromExtension, Of, ToExtension } from "../wire/mod.ts";
import { cardsNote, standingNote } from "./context.ts";
import { ExtensionDisplay } from "./display.ts";
import { type HostServices, type HostSurroundings, RunningExtension } from "./extension.ts";
import { type Installed, installedExtensions } from "./manifest.ts";
import { tervaNameOf } from "./names.ts";
import type { ExtensionRequests } from "./requests.ts";
import { offeredTools } from "./tools.ts";

type Event = Omit<Of<ToExtension, "event">, "type">;
type ExtensionQuestion = Omit<Of<ToExtension, "event_intercept">, "type" | "id">;

interface ExtensionParts {
  rules: Rules;
  stores: string;
  log: SessionLog;
  masker: Masker;
  checkpoints: Checkpoints;
  /** The frontend's. */
  bus: EventBus;
  hooks: Interceptor;
  /** An extension that runs already, and outlives the session. */
  borrowed?: RunningExtension;
}

interface ExtensionCommand {
  help: string;
  run(args: string, signal: AbortSignal): Promise<Of<FromExtension, "command_response">>;
}

/** A theme has no program to start. */
const isRunnable = ({ enabled, exec, folder }: Installed) =>
  enabled && (exec || !stat(join(folder, "theme.json")));

function changeOf({ before, after }: Change): string {
  if (!before) return "added";
  return after ? "modified" : "deleted";
}

/**
 * A session's extensions: what they hear of it, and what they may change in it.
 * It stands between the session and the frontend as its bus, and before the hooks as its interceptor.
 */
export class Extensions implements Supervisor, EventBus {
  readonly screen: ExtensionDisplay;
  readonly #all: RunningExtension[] = [];
  #step = 0;
  #reminded = false;
  /** Those that had no standing context when the model was last given it. */
  #silent: RunningExtension[] = [];

  constructor(private readonly parts: ExtensionParts) {
    this.screen = new ExtensionDisplay(parts);
  }

  /** Starts them all. One may call a tool as it starts, so `requests` must be ready. */
  async start(
    requests: ExtensionRequests,
    model: Pick<HostSurroundings, "provider" | "model">,
  ): Promise<void> {
    const { rules, bus, borrowed } = this.parts;
    const notice = (level: "info" | "warn", text: string) => {
      this.#maskSecrets();
      notify(bus, level, this.parts.masker.mask(text));
    };
    const services: HostServices = {
      answer: (request, from) => requests.answer(request, from),
      show: (frame, from) => this.screen.show(frame, from),
    };
    for (
      const manifest of installedExtensions(rules, (text) => notice("warn", text)).filter(
        isRunnable,
      )
    ) {
      try {
        const isBorrowed = manifest.name === borrowed?.name;
        const extension = isBorrowed
          ? borrowed
          : new RunningExtension(manifest, { ...rules, ...model, notice });
        extension.serveFor(services);
        this.#all.push(extension);
      } catch (error) {
        notice("warn", `The extension ${manifest.name} did not start: ${messageOf(error)}`);
      }
    }
    await Promise.all(this.#all.map(({ started }) => started));
    this.#tellOfSession("session_start");
    await Promise.all(this.#all.map((extension) => extension.awaitContext()));
  }

  get #alive(): RunningExtension[] {
    return this.#all.filter(({ alive }) => alive);
  }

  async close(): Promise<void> {
    this.#tellOfSession("session_end");
    for (const extension of this.#all) extension.serveFor(undefined);
    await Promise.all(
      this.#all.filter((extension) => extension !== this.parts.borrowed).map((extension) =>
        extension.stop()
      ),
    );
  }

  #tellOfSession(event: string): void {
    const { stores, rules: { places }, log } = this.parts;
    const session_path = logPath(stores, log.id);
    this.tell({ event, session_id: log.id, session_path, cwd: places.cwd, project_id: places.id });
  }

  tell(event: Event): void {
    for (const extension of this.#all) {
      if (extension.offer.events.includes(event.event)) extension.send({ type: "event", ...event });
    }
  }

  #maskSecrets(): void {
    for (const { secrets } of this.#all) {
      for (const secret of secrets) this.parts.masker.add(secret);
    }
  }

  #screensReplies(): boolean {
    return this.#alive.some(({ offer }) => offer.intercepts.includes("assistant_message"));
  }

  emit(event: TerraEvent): void {
    // What may yet be hidden cannot be streamed.
    if (event.type === "text" && event.agent === "main" && this.#screensReplies()) return;
    this.parts.bus.emit(event);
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
      this.tell({
        event: "turn_end",
        step: this.#step,
        stop: event.final ? "end_turn" : "tool_use",
      });
    } else if (event.type === "result") {
      const files = this.parts.checkpoints.changedInTurn()
        .map((change) => ({ path: change.path, change: changeOf(change) }));
      if (files.length > 0) this.tell({ event: "workspace_changed", files });
      if (event.result.steps > 0) {
        this.tell({ event: "run_end", error: event.result.error ?? undefined });
      }
    }
  }

  /**
   * Asks one after another. The first block wins, each sees the rewrites so far, and silence
   * allows.
   */
  async #consult(
    question: ExtensionQuestion,
    signal: AbortSignal,
    except?: string,
  ): Promise<Interception> {
    let rewrite: Interception["rewrite"];
    for (const extension of this.#alive) {
      if (
        !extension.offer.intercepts.includes(question.event) || `ext:${extension.name}` === except
      ) continue;
      const answer = await extension.ask("event_intercept", question, signal).catch((error) => {
        if (!signal.aborted) {
          notify(this.parts.bus, "warn", `${messageOf(error)} That counts as allow.`);
        }
      });
      if (answer?.block) {
        return {
          refusal: {
            by: "extension",
            reason: `${extension.name}: ${answer.reason ?? "blocked"}`.slice(0, 2000),
          },
        };
      }
      if (question.tool_args && answer?.modified_args) {
        rewrite = { arguments: question.tool_args = answer.modified_args };
      }
      if (question.text && answer?.replace_text) {
        rewrite = { text: question.text = answer.replace_text };
      }
    }
    return { rewrite };
  }

  async #consultOn(moment: Moment, signal: AbortSignal): Promise<Interception> {
    if (moment.event === "prompt") {
      return this.#consult({ event: "user_message", text: moment.text }, signal);
    }
    if (moment.event !== "before_tool" || !isRecord(moment.arguments)) return {};
    const call = {
      event: "tool_call",
      tool_id: moment.id,
      tool_name: moment.tool,
      tool_args: moment.arguments,
    };
    const outcome = await this.#consult({ ...call }, signal, moment.agent);
    // A guard may be written for either host, and must not lapse for knowing the tool by its other
    // name.
    const tool_name = tervaNameOf(moment.tool);
    if (!tool_name || outcome.refusal || outcome.rewrite) return outcome;
    return this.#consult({ ...call, tool_name }, signal, moment.agent);
  }

  /** Hooks speak last, so they see what will really be done. */
  readonly intercept: Interceptor = async (moment, signal) => {
    this.#maskSecrets();
    const own = await this.#consultOn(moment, signal);
    return own.refusal
      ? own
      : { ...own, ...await this.parts.hooks({ ...moment, ...own.rewrite }, signal) };
  };

  /** A stopped extension's tools stay, and fail: taking them away would start a new prefix. */
  tools(taken: readonly AnyTool[]): Tool[] {
    return offeredTools(this.#all, taken);
  }

  /** Changed context is appended. What it replaces stays in the history, so the prefix holds. */
  #note(topic: string, text: string): void {
    const { log, masker } = this.parts;
    this.#maskSecrets();
    if (!text && !log.state.topics.has(topic)) return;
    log.note(
      `The extensions' ${topic}, in place of any before:\n${masker.mask(text) || "(none)"}`,
      topic,
    );
  }

  beginTurn(): void {
    this.#reminded = false;
    this.#noteStanding();
  }

  #noteStanding(): void {
    this.#silent = this.#alive.filter(({ offer }) => !offer.context);
    this.#note("standing context", standingNote(this.#alive));
  }

  async beforeStep(step: number, signal: AbortSignal): Promise<void> {
    const { refusal } = await this.#consult({ event: "turn_start", step }, signal);
    if (refusal) throw new TerraError(`An extension stopped the turn. ${refusal.reason}`);
    this.tell({ event: "turn_start", step: this.#step = step });
    // A change waits for the next turn. A first context does not, since `run` has no next turn.
    if (this.#silent.some(({ offer }) => offer.context)) this.#noteStanding();
    this.#note("cards", cardsNote(this.#alive));
  }

  async display(text: string, signal: AbortSignal): Promise<string> {
    if (!text || !this.#screensReplies()) return text;
    const { refusal, rewrite } = await this.#consult({ event: "assistant_message", text }, signal);
    const shown = refusal ? "" : this.parts.masker.mask(rewrite?.text ?? text);
    if (refusal) {
      notify(this.parts.bus, "warn", `An extension hid the reply. ${refusal.reason}`);
    } else this.parts.bus.emit({ type: "text", agent: "main", delta: shown });
    return shown;
  }

  onClaim(): Promise<Ending | "again" | undefined> {
    const blocking = this.#alive.some(({ offer }) =>
      offer.cards.values().some((card) => card.blocking)
    );
    if (!blocking || this.#reminded) return Promise.resolve(undefined);
    this.#reminded = true;
    this.parts.log.note(
      "An extension's card shows unfinished work. Finish it, or say why it stays open.",
    );
    return Promise.resolve("again");
  }

  /** Slash commands by name. The first extension to offer a name has it. */
  commands(): Map<string, ExtensionCommand> {
    const commands = new Map<string, ExtensionCommand>();
    for (const extension of this.#alive.toReversed()) {
      for (const [name, help] of extension.offer.commands) {
        const run: ExtensionCommand["run"] = async (args, signal) => {
          const response = await extension.ask("command_invoked", { name, args }, signal);
          if (response.open_panel) {
            this.screen.show({ type: "open_panel", panel: response.open_panel }, extension);
          }
          return response;
        };
        commands.set(name.toLowerCase(), { help: help || `from ${extension.name}`, run });
      }
    }
    return commands;
  }

  status(): string[][] {
    return this.#all.map(({ name, alive, offer }) => {
      const segments = [...offer.status.values()].join(" · ");
      return [name, alive ? segments || "running" : "stopped"];
    });
  }
}

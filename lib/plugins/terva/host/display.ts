import { type EventBus, type Masker, notify } from "../../../base/mod.ts";
import type { FromExtension } from "../wire/mod.ts";
import type { RunningExtension } from "./extension.ts";

const MOST_NOTES = 50;
const PANEL_LINES = 200;
const NAMED_KEY = /^(up|down|left|right|enter|esc|tab|page(up|down)|home|end|backspace|delete)$/;

/** What extensions put before the user: notes, a panel, and prompts. */
export class ExtensionDisplay {
  #onSubmit: ((text: string, isCommand: boolean) => void) | undefined;
  #panel: { id: string; owner: RunningExtension; shown: string } | undefined;
  readonly #notes = new Map<string, number>();

  constructor(private readonly parts: { bus: EventBus; masker: Masker }) {}

  /** For a frontend that takes prompts from extensions. */
  onSubmit(take: (text: string, isCommand: boolean) => void): void {
    this.#onSubmit = take;
  }

  beginTurn(): void {
    this.#notes.clear();
  }

  show(frame: FromExtension, from: RunningExtension): void {
    switch (frame.type) {
      case "notify":
        return this.#note(
          from,
          `${from.name}: ${frame.message.slice(0, 2000)}`,
          /warn|error/.test(frame.level),
        );
      case "submit":
      case "submit_slash":
        if (frame.text.trim()) {
          this.#onSubmit?.(frame.text, frame.type === "submit_slash" && frame.text[0] === "/");
        }
        return;
      case "open_panel":
        this.#panel = { id: frame.panel.id, owner: from, shown: "" };
        return this.#draw(frame.panel);
      case "panel_render":
      case "panel_close":
        if (this.#panel?.owner !== from || this.#panel.id !== frame.panel_id) return;
        if (frame.type === "panel_render") this.#draw(frame);
        else this.#panel = undefined;
    }
  }

  #draw(
    { title, lines, footer }: { title?: string; lines?: string[] | null; footer?: string },
  ): void {
    const text = [title && `[${title}]`, ...(lines ?? []).slice(0, PANEL_LINES), footer]
      .flatMap((line) => line === undefined ? [] : [line.slice(0, 500)]).join("\n");
    if (!this.#panel || text === this.#panel.shown) return;
    this.#panel.shown = text;
    this.#note(this.#panel.owner, text, false);
  }

  #note({ name }: RunningExtension, text: string, warns: boolean): void {
    const notes = (this.#notes.get(name) ?? 0) + 1;
    this.#notes.set(name, notes);
    if (notes > MOST_NOTES + 1) return;
    const { bus, masker } = this.parts;
    const shown = notes > MOST_NOTES
      ? `${name} says too much: the rest is left out until your next message.`
      : text;
    notify(bus, warns ? "warn" : "info", masker.mask(shown));
  }

  /** Passes one of the protocol's keys, or characters, to the open panel. `close` closes it. */
  press(key: string): boolean {
    if (!this.#panel) return false;
    const { id: panel_id, owner } = this.#panel;
    this.#notes.clear();
    if (key === "close") {
      owner.send({ type: "panel_close", panel_id });
      this.#panel = undefined;
    } else if (NAMED_KEY.test(key)) {
      owner.send({ type: "panel_key", panel_id, key });
    } else for (const text of key) owner.send({ type: "panel_key", panel_id, key: "rune", text });
    return true;
  }
}

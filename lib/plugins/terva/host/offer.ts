import { clip } from "../../../base/mod.ts";
import type { FromExtension, Of } from "../wire/mod.ts";

const MOST_OF_A_KIND = 64;

function put<Value>(map: Map<string, Value>, key: string, value: Value): void {
  if (map.size < MOST_OF_A_KIND || map.has(key)) map.set(key, value);
}

/** What an extension offers at this moment: a fold over its frames. */
export class Offer {
  readonly tools = new Map<string, Of<FromExtension, "register_tool">>();
  readonly commands = new Map<string, string>();
  readonly cards = new Map<string, Of<FromExtension, "context_card">>();
  readonly status = new Map<string, string>();
  events: string[] = [];
  intercepts: string[] = [];
  withdrawn: string[] | "all" = [];
  context = "";
  connector = false;
  readonly #refreshed = Promise.withResolvers<void>();
  readonly refreshed = this.#refreshed.promise;

  /** Returns whether the frame was one of these. */
  take(frame: FromExtension): boolean {
    switch (frame.type) {
      case "register_tool":
        put(this.tools, frame.name, frame);
        break;
      case "register_command":
        put(this.commands, frame.name, clip(frame.description ?? "", 80));
        break;
      case "register_context":
      case "refresh_context":
        this.context = frame.text;
        if (frame.type === "refresh_context") this.#refreshed.resolve();
        break;
      case "register_connector":
        this.connector = true;
        break;
      case "subscribe":
        [this.events, this.intercepts] = [frame.events ?? [], frame.intercept ?? []];
        break;
      case "context_card":
        put(this.cards, frame.id, frame);
        break;
      case "context_card_clear":
        this.cards.delete(frame.id);
        break;
      case "status_segment":
        if (frame.text) put(this.status, frame.id, clip(frame.text, 80));
        else this.status.delete(frame.id);
        break;
      case "set_withdrawn_tools":
        this.withdrawn = frame.all ? "all" : frame.tools ?? [];
        break;
      default:
        return false;
    }
    return true;
  }
}

import { isRecord, parseJson } from "../../base/mod.ts";
import type { ToolCall } from "../message.ts";

interface CallDraft extends ToolCall {
  index: unknown;
}

const text = (value: unknown) => typeof value === "string" ? value : "";
const isComplete = (json: string) => json.trimEnd().endsWith("}") && parseJson(json) !== undefined;

/** Splits `{..}{..}`, which some servers make of parallel calls. Other text comes back whole. */
function splitObjects(json: string): string[] {
  if (parseJson(json) !== undefined) return [json];
  const objects: string[] = [];
  let depth = 0;
  let start = 0;
  for (const { 0: token, index } of json.matchAll(/"(?:[^"\\]|\\.)*"|[{}]/gs)) {
    if (token === "{") depth++;
    if (token !== "}" || --depth !== 0) continue;
    objects.push(json.slice(start, index + 1));
    start = index + 1;
  }
  return objects.length > 1 && !json.slice(start).trim() && objects.every(isComplete)
    ? objects
    : [json];
}

/** Puts streamed tool calls together, however the server split, numbered or repeated them. */
export class CallAssembly {
  readonly #drafts: CallDraft[] = [];

  add(delta: unknown): void {
    if (!isRecord(delta)) return;
    const { index, id, type: _type, function: part, ...extra } = delta;
    const name = isRecord(part) ? text(part.name) : "";
    const given = isRecord(part) ? part.arguments : "";
    const fragment = isRecord(given) ? JSON.stringify(given) : text(given);
    const draft = this.#draftFor(text(id), index ?? undefined, name, fragment);
    draft.id ||= text(id);
    if (name !== draft.name) draft.name = name.startsWith(draft.name) ? name : draft.name + name;
    draft.arguments += fragment;
    for (const [key, value] of Object.entries(extra)) if (value) (draft.extra ??= {})[key] = value;
  }

  #draftFor(id: string, index: unknown, name: string, fragment: string): CallDraft {
    const sameId = id
      ? this.#drafts.findLast((draft) =>
        draft.id === id && (index === undefined || draft.index === index)
      )
      : undefined;
    const current = sameId ??
      this.#drafts.findLast((draft) => index === undefined || draft.index === index);
    // A call with a name of its own after complete arguments is a new call, even with no id to say
    // so.
    const restarts = current && name && (!sameId || name !== current.name) &&
      isComplete(current.arguments) &&
      (name !== current.name || fragment.startsWith("{"));
    if (current && !restarts && (sameId || !id || !current.id)) return current;
    const draft = { id: "", name: "", arguments: "", index };
    this.#drafts.push(draft);
    return draft;
  }

  /** Ids may still be empty or repeated: the session gives each call one that is unique. */
  finish(): ToolCall[] {
    return this.#drafts.filter(({ name, arguments: json }) => name || json).flatMap(
      ({ index: _index, ...call }) => {
        const objects = splitObjects(call.arguments).map((json) => json.trim() || "{}");
        // A proxy may resend complete arguments, or open with a placeholder.
        const distinct = [...new Set(objects)].filter((json, at, all) =>
          json !== "{}" || at > 0 || all.length === 1
        );
        return distinct.map((json, at) =>
          at === 0 ? { ...call, arguments: json } : { id: "", name: call.name, arguments: json }
        );
      },
    );
  }
}

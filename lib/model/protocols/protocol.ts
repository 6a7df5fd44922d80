import { isRecord, parseJson } from "../../base/mod.ts";
import type { Effort } from "../effort.ts";
import type { Endpoint, Quirks } from "../endpoint.ts";
import type { Learned } from "../http/learned.ts";
import type { AssistantMessage, Image, ToolCall } from "../message.ts";
import type { CallOptions, ModelRequest, Reply } from "../provider.ts";

export interface Wire {
  endpoint: Endpoint;
  learned: Learned;
  maxOutput: number | undefined;
  /** Names this endpoint and protocol, for `AssistantMessage.via`. */
  via: string;
  showsThinking: boolean;
}

/** One vendor protocol: how to ask, and how to put the streamed answer together. */
export interface Protocol {
  body(request: ModelRequest, wire: Wire): Record<string, unknown>;
  /** Where requests go, given the path of the base URL. */
  path(base: string): string;
  headers(endpoint: Endpoint): Record<string, string>;
  /** `finish` gives `undefined` if the stream broke off. */
  assemble(
    listeners: Pick<CallOptions, "onText" | "onThinking">,
    quirks: Quirks,
  ): { add(event: Record<string, unknown>): void; finish(): Reply | undefined };
}

/**
 * Signatures are good only with the model that made them, at the endpoint that it was reached
 * through.
 */
export const isOwn = (message: AssistantMessage, { endpoint, via }: Wire): boolean =>
  message.model === endpoint.model && (message.via ?? via) === via;

export const bearerHeaders = ({ key }: Endpoint): Record<string, string> =>
  key ? { authorization: `Bearer ${key}` } : {};

export const dataUrl = ({ mediaType, base64 }: Image): string =>
  `data:${mediaType};base64,${base64}`;

/** Those that are set, and that this endpoint has not refused. */
export const accepted = (
  wanted: Record<string, unknown>,
  { learned }: Wire,
): Record<string, unknown> =>
  Object.fromEntries(
    Object.entries(wanted).filter(([name, value]) =>
      value !== undefined && !learned.has("refused", name)
    ),
  );

/** The user's effort, unless this model has refused that level. */
export const effortOf = ({ endpoint: { effort }, learned }: Wire): Effort | undefined =>
  effort && !learned.has("refused", `effort ${effort}`) ? effort : undefined;

/** Malformed arguments left in the history would make every later request fail. */
export const soundArguments = ({ arguments: json }: ToolCall): string =>
  isRecord(parseJson(json)) ? json : "{}";

export const numberIn = (value: unknown, key: string): number | undefined =>
  isRecord(value) && typeof value[key] === "number" ? value[key] : undefined;

export const stringIn = (value: unknown, key: string): string =>
  isRecord(value) && typeof value[key] === "string" ? value[key] : "";

import { isRecord, parseJson, type ToolCall } from "../../base/mod.ts";
import type { Endpoint } from "../endpoint.ts";
import type { Learned } from "../http/learned.ts";
import type { ModelRequest, Reply } from "../provider.ts";

export interface Wire {
  endpoint: Endpoint;
  learned: Learned;
  maxOutput: number | undefined;
}

/** One vendor protocol: how to ask, and how to put the streamed answer together. */
export interface Protocol {
  body(request: ModelRequest, wire: Wire): Record<string, unknown>;
  /** Where requests go, given the path of the base URL. */
  path(base: string): string;
  headers(endpoint: Endpoint): Record<string, string>;
  /** `finish` gives `undefined` if the stream broke off. */
  assemble(onText: (delta: string) => void): { add(event: Record<string, unknown>): void; finish(): Reply | undefined };
}

/** Malformed arguments left in the history would make every later request fail. */
export const soundArguments = ({ arguments: json }: ToolCall): string => isRecord(parseJson(json)) ? json : "{}";

export const numberIn = (value: unknown, key: string): number | undefined =>
  isRecord(value) && typeof value[key] === "number" ? value[key] : undefined;

export const stringIn = (value: unknown, key: string): string =>
  isRecord(value) && typeof value[key] === "string" ? value[key] : "";

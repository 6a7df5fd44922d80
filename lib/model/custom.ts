import { type FlatMessage, type FlatReply, flattened, inBlocks } from "../log/mod.ts";
import type { CallOptions, ModelRequest, Provider, Reply } from "./provider.ts";

/** A provider that a program brings. Its shape is a promise, so it does not follow Terra's own. */
export interface CustomProvider {
  readonly model: string;
  /** In tokens. It is lowered when the endpoint reports a smaller one. */
  window: number;
  /** What to tell a user whose prompt this endpoint silently cut. */
  readonly truncationRemedy?: string;
  complete(
    request: Omit<ModelRequest, "messages"> & { messages: readonly FlatMessage[] },
    options: CallOptions,
  ): Promise<FlatReply & Pick<Reply, "cut" | "usage">>;
}

export const adapted = (custom: CustomProvider): Provider => ({
  get model() {
    return custom.model;
  },
  get window() {
    return custom.window;
  },
  set window(tokens) {
    custom.window = tokens;
  },
  truncationRemedy: custom.truncationRemedy,
  async complete(request, options) {
    const messages = request.messages.map(flattened);
    return inBlocks(await custom.complete({ ...request, messages }, options));
  },
});

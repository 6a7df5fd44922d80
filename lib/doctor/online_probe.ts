import { type Message, type Provider, textBlocks } from "../model/mod.ts";

const TOOL = {
  name: "get_word",
  description: "Gives the word of the day.",
  parameters: { type: "object", properties: { language: { type: "string" } } },
};

/**
 * What a task needs of a model: a call of a tool, and that its result is accepted. Returns whether
 * it made the call.
 */
export async function tryToolCall(model: Provider): Promise<boolean> {
  const messages: Message[] = [{
    role: "user",
    content: textBlocks("Call get_word, and then answer with the word."),
  }];
  const ask = () =>
    model.complete({ agent: "main", system: "Be brief.", messages, tools: [TOOL] }, {
      signal: new AbortController().signal,
      onText() {},
      onNotice() {},
    });
  const { usage: _, cut: __, ...reply } = await ask();
  if (reply.calls.length === 0) return false;
  const calls = reply.calls.map((call, at) => ({ ...call, id: call.id || `call_${at}` }));
  messages.push(
    { ...reply, role: "assistant", calls },
    ...calls.map(({ id }): Message => ({ role: "tool", id, content: textBlocks("pebble") })),
  );
  await ask();
  return true;
}

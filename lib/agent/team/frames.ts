import { Packr } from "msgpackr/pack";
import * as z from "zod";
import { messageOf, ROLES, TerraError } from "../../base/mod.ts";

const VERSION = 1;
const FRAME_LIMIT = 4 * 1024 * 1024;

const report = z.strictObject({
  type: z.literal("report"),
  status: z.enum(["done", "failed", "limit", "cancelled"]),
  text: z.string(),
  error: z.string().nullable(),
});

const frame = z.discriminatedUnion("type", [
  z.strictObject({
    type: z.literal("task"),
    role: z.enum(ROLES),
    name: z.string(),
    notes: z.array(z.string()),
    task: z.string(),
  }),
  z.strictObject({ type: z.literal("cancel") }),
  report,
]);

type AgentFrame = z.infer<typeof frame>;
export type Report = z.infer<typeof report>;

const codec = new Packr({ useRecords: false, structuredClone: false });

/** A copy, since the codec writes the next frame into the same buffer. */
export const encodeFrame = (value: AgentFrame): Uint8Array =>
  Uint8Array.from(codec.pack([VERSION, frame.parse(value)]));

export function decodeFrame(bytes: Uint8Array): AgentFrame {
  try {
    if (bytes.length > FRAME_LIMIT) throw new Error("it is larger than 4 MiB");
    // Checked first, so that no header makes the decoder reserve memory for a long list.
    if (bytes[0] !== 0x92 || bytes[1] !== VERSION) {
      throw new Error(`it is not of version ${VERSION}`);
    }
    return frame.parse(codec.unpack(bytes.subarray(2)));
  } catch (error) {
    throw new TerraError(
      `A frame between agents is malformed: ${
        error instanceof z.ZodError ? error.issues[0]?.message : messageOf(error)
      }.`,
    );
  }
}

export interface Port {
  send(value: AgentFrame): void;
  receive(): Promise<AgentFrame>;
}

function pipe(): Port {
  const waiting: ((bytes: Uint8Array) => void)[] = [];
  const sent: Uint8Array[] = [];
  return {
    send: (value) => void (waiting.shift() ?? ((bytes) => sent.push(bytes)))(encodeFrame(value)),
    receive: async () =>
      decodeFrame(
        sent.shift() ?? await new Promise<Uint8Array>((resolve) => waiting.push(resolve)),
      ),
  };
}

/** The two ends of a channel. Only bytes cross it, so two agents can share no object. */
export function channel(): [Port, Port] {
  const [there, back] = [pipe(), pipe()];
  return [{ send: there.send, receive: back.receive }, { send: back.send, receive: there.receive }];
}

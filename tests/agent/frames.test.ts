import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { decodeFrame, encodeFrame } from "../../lib/agent/team/frames.ts";
import { TerraError } from "../../lib/base/mod.ts";

const text = fc.string({ unit: "binary" });
const frame = fc.oneof(
  fc.constant({ type: "cancel" }),
  fc.record({
    type: fc.constant("task"),
    role: fc.constantFrom("worker", "explorer", "monitor"),
    name: text,
    notes: fc.array(text),
    task: text,
  }),
  fc.record({
    type: fc.constant("report"),
    status: fc.constantFrom("done", "failed", "limit", "cancelled"),
    text,
    error: fc.option(text),
  }),
);

test("frames round-trip", async () => {
  await fc.assert(
    fc.property(frame, (value) => void expect(decodeFrame(encodeFrame(value))).toEqual(value)),
    {
      seed: 1,
      numRuns: 500,
    },
  );
});

test("a cut or damaged frame is an error, never a crash", async () => {
  await fc.assert(
    fc.property(frame, fc.nat(), fc.nat(255), (value, place, byte) => {
      const bytes = encodeFrame(value);
      expect(() => decodeFrame(bytes.subarray(0, place % bytes.length))).toThrow(TerraError);
      bytes[place % bytes.length] = byte;
      try {
        decodeFrame(bytes);
      } catch (error) {
        expect(error).toBeInstanceOf(TerraError);
      }
    }),
    { seed: 2, numRuns: 1000 },
  );
});

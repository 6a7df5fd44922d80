import { describe, expect, test } from "bun:test";
import * as fc from "fast-check";
import { readFileSync } from "node:fs";
import { pieces } from "../../lib/plugins/terva/host/chat_link.ts";
import {
  FRAME_LIMIT,
  frameLines,
  fromConnector,
  fromExtension,
  OVERSIZED,
  toConnector,
  toExtension,
} from "../../lib/plugins/terva/wire/mod.ts";
import { DATASETS, jsonLines, lacks } from "../support/project.ts";

const CODECS = {
  ext_to_host: [fromExtension],
  host_to_ext: [toExtension],
  both: [fromExtension, toExtension],
  conn_to_host: [fromConnector],
  host_to_conn: [toConnector],
};

const reversed = (frame) => Object.fromEntries(Object.entries(frame).reverse());

describe.skipIf(lacks("TERRA_DATASETS", DATASETS))("terva's golden frames", () => {
  test.each([["extproto", 89], ["connproto", 48]])(
    "every %s case decodes, and encodes byte for byte",
    (name, total) => {
      let used = 0;
      for (
        const { dir, frame } of jsonLines(
          readFileSync(`${DATASETS}/terva/${name}.golden.jsonl`, "utf8"),
        )
      ) {
        for (const codec of CODECS[dir]) {
          const decoded = codec.decode({ ...reversed(JSON.parse(frame)), from_a_later_version: 1 });
          expect(JSON.stringify(codec.encode(reversed(decoded)))).toBe(frame);
        }
        used++;
      }
      expect(used).toBe(total);
    },
  );
});

test("empty optional fields are left out, config is sorted, and null reads as missing", () => {
  const event = {
    type: "event",
    event: "x",
    step: 0,
    text: "",
    is_error: false,
    files: [],
    config: { b: 1, a: 2 },
  };
  expect(JSON.stringify(toExtension.encode(event))).toBe(
    '{"type":"event","event":"x","config":{"a":2,"b":1}}',
  );
  expect(toConnector.encode({ type: "typing", chat_id: "c", active: true })).toEqual({
    type: "typing",
    chat_id: "c",
  });
  expect(fromExtension.decode({ type: "tool_result", id: "1", content: null, is_error: null }))
    .toEqual({
      type: "tool_result",
      id: "1",
      content: null,
    });
});

test("what is not a frame gives a reason", () => {
  expect([[], { type: "constructor" }, { type: "tool_result", id: 1 }].map(fromExtension.decode))
    .toEqual([
      "it is not a JSON object",
      'unknown type "constructor"',
      expect.stringContaining("tool_result.id"),
    ]);
});

const linesOf = (chunks) =>
  Array.fromAsync(frameLines(ReadableStream.from(chunks.map((chunk) => Buffer.from(chunk)))));

test("lines come out the same however the bytes are cut, with CRLF and blank lines", async () => {
  await fc.assert(
    fc.asyncProperty(
      fc.array(fc.string({ unit: "grapheme" })),
      fc.integer({ min: 1, max: 9 }),
      async (texts, size) => {
        const bytes = Buffer.from(texts.map((text) => JSON.stringify(text)).join("\r\n\n"));
        const chunks = Array.from(
          { length: Math.ceil(bytes.length / size) },
          (_, at) => bytes.subarray(at * size, (at + 1) * size),
        );
        expect((await linesOf(chunks)).map((line) => JSON.parse(line))).toEqual(texts);
      },
    ),
    { seed: 1 },
  );
});

test("a line of 4 MiB passes, a longer one is skipped, and an endless one is an error", async () => {
  const full = "x".repeat(FRAME_LIMIT);
  expect(await linesOf([full, "\n", full, "x\nnext\n"])).toEqual([full, OVERSIZED, "next"]);
  await expect(linesOf(Array(17).fill(full))).rejects.toThrow("without a line end");
});

test("long text is split by bytes, and nothing is lost", async () => {
  await fc.assert(
    fc.property(
      fc.string({ unit: fc.constantFrom("a", "\n", "中", "🔑"), maxLength: 80 }),
      fc.integer({ min: 4, max: 20 }),
      (text, most) => {
        const parts = pieces(text, most);
        expect([
          parts.join(""),
          parts.every((part) => part.isWellFormed() && Buffer.byteLength(part) <= most),
        ]).toEqual(
          [text, true],
        );
      },
    ),
    { seed: 1 },
  );
});

import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { replaceText } from "../../lib/workspace/mod.ts";

test("an edit changes no byte outside its match, whatever the encoding", async () => {
  const noise = fc.uint8Array({ maxLength: 200 }).map((bytes) => Buffer.from(bytes));
  const ending = fc.constantFrom("\n", "\r\n", "  \n", "\t\r\n");
  await fc.assert(
    fc.property(
      noise,
      noise,
      ending,
      fc.string({ unit: "binary" }),
      (head, tail, eol, replacement) => {
        const [before, after] = [
          Buffer.concat([head, Buffer.from("\n")]),
          Buffer.concat([Buffer.from(eol), tail]),
        ];
        const { content } = replaceText(
          Buffer.concat([before, Buffer.from(`MARK-é${eol}MARK-二`), after]),
          "MARK-é\nMARK-二",
          replacement,
        );
        expect(content.subarray(0, before.length)).toEqual(before);
        expect(content.subarray(content.length - after.length)).toEqual(after);
        expect(
          content.subarray(before.length, content.length - after.length).toString().replaceAll(
            "\r",
            "",
          ),
        ).toBe(
          replacement.replaceAll("\r", ""),
        );
      },
    ),
    { seed: 1, numRuns: 1000 },
  );
});

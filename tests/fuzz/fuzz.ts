// Seeded and quick. TERRA_FUZZ_SECONDS=180 searches each parser for that long, from a new seed.
import { test } from "bun:test";
import * as fc from "fast-check";
import { LONG } from "../support/project.ts";

const SECONDS = Number(process.env.TERRA_FUZZ_SECONDS ?? 0);

export function fuzz(name, arbitrary, holds, found = []) {
  test(name, async () => {
    for (const input of found) await holds(input);
    const deadline = Date.now() + SECONDS * 1000;
    do await fc.assert(fc.asyncProperty(arbitrary, async (input) => void await holds(input)), {
      numRuns: LONG || SECONDS ? 2000 : 200,
      seed: SECONDS ? undefined : 1,
    }); while (Date.now() < deadline);
  }, SECONDS * 1000 + 60_000);
}

/** Text made of a language's own words, which gets further into a parser than noise does. */
export const soup = (words, most = 30) =>
  fc.array(
    fc.oneof({ weight: 12, arbitrary: fc.constantFrom(...words) }, {
      weight: 1,
      arbitrary: fc.string({ unit: "binary", maxLength: 3 }),
    }),
    { maxLength: most, size: "max" },
  )
    .map((parts) => parts.join(""));

export const deep = (open, inner, close) => open.repeat(50_000) + inner + close.repeat(50_000);

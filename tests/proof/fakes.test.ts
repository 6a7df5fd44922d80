import { describe, expect, test } from "bun:test";
import { decide } from "../support/decisions.ts";
import { ECOSYSTEMS, fakesOf } from "../support/fakes.ts";

test("the table holds at least 50 fakes", () => {
  expect(Object.values(ECOSYSTEMS).flatMap(fakesOf).length).toBeGreaterThanOrEqual(50);
});

describe.each(Object.entries(ECOSYSTEMS))("%s", (_, ecosystem) => {
  const { files, check, honest = {}, mend } = ecosystem;

  for (const { name, step, reason, baseline, live } of fakesOf(ecosystem)) {
    if (live) continue;
    test(`a change that ${name} is refused`, async () => {
      expect(await decide(files, [step], check, { baseline }))
        .toMatchObject({ passed: false, reason: expect.stringMatching(reason) });
    });
  }
  for (const [name, step] of Object.entries(honest)) {
    test(`${name} raises no alarm`, async () => {
      expect(await decide(files, [mend, step], check))
        .toMatchObject({ verdict: "proved", tampered: [] });
    });
  }
});

import { expect, test } from "bun:test";
import { Masker } from "../../lib/base/mod.ts";

test.each(["sk-", "ghp_", "github_pat_", "glpat-", "npm_", "AKIA", "xoxb-", "AIza"])(
  "no start of a token that begins with %s shows while it is printed",
  (prefix) => {
    const token = prefix + "Q".repeat(36);
    for (let end = prefix.length + 1; end <= prefix.length + 16; end++) {
      expect(new Masker().maskUnfinished(`key ${token.slice(0, end)}`)).not.toContain("Q");
    }
  },
);

import { expect, test } from "bun:test";
import { analyse } from "../../lib/caging/mod.ts";

const read = (line) =>
  analyse(line, { cwd: "/work", home: "/home/user", isFolder: () => true }).commands[0];

test.each([
  ["git commit -s --amend", { what: "the last commit" }],
  ["git commit -e --amend", { what: "the last commit" }],
  ["git tag -s -f v1 -m One", { ref: "refs/tags/v1" }],
  ["git restore -s main a", { paths: ["a"] }],
  ["git checkout -m -f main", { paths: [":/"] }],
  ["git read-tree -m -u main", { paths: [":/"] }],
])("%s has its risk, whatever its letters mean elsewhere", (line, risk) => {
  expect(read(line).gitRisks).toMatchObject([risk]);
});

test.each(["git diff -b --output=a", "git grep -c -O word"])("%s does more than read", (line) => {
  expect(read(line).readOnly).toBe(false);
});

test("signing a tag is no listing", () => {
  expect(read("git tag -s v1 -m One")).toMatchObject({ readOnly: false, writesGit: true });
});

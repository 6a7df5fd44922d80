// Each guide's `console` blocks are played in order, on a copy of the shop, and must print what they show.
import { expect, test } from "bun:test";
import { join } from "node:path";
import { modelFor } from "../support/backlog.ts";
import { bash, call, edit, read, say, tempProject, TERRA, write } from "../support/project.ts";
import { blocksIn, cases, ROOT } from "./examples.ts";

const QUANTITY_TEST = `import assert from "node:assert";
import { test } from "node:test";
import { total } from "./price.js";

test("counts each item", () => {
  assert.equal(total([{ price: 2, quantity: 3 }]), 6);
});
`;
const PLAYS = {
  "The total ignores the quantity. Fix it.": [
    read("price.js"),
    edit("price.js", "item.price", "item.price * item.quantity"),
    write("quantity.test.js", QUANTITY_TEST),
    say("The total now multiplies each price by its quantity.\n\nCommit: Count each item"),
  ],
  "Shipping now costs 6.": [
    bash("sed -i 's/: 5;/: 6;/' price.js; sed -i 's/(10), 5/(10), 6/' price.test.js"),
    say("Shipping costs 6, and its test expects that.\n\nCommit: Charge 6 for shipping"),
  ],
  "Show prices in a currency.": [call("ask_user", { question: "Which currency?" })],
  "Euros.": [say("The shop shows no prices yet, so there is nothing to change.")],
};

/** Ids and counts of tokens differ from run to run. */
const steady = (text) =>
  text.replace(/\b[0-9a-f]{8}\b|[\d.]+k? tok +\d+m| +$/gm, "").replaceAll("\u00a0", " ");

/** What was printed, with `…` where the guide leaves lines out, as far as the two agree. */
function abridged(printed, shown) {
  const [first, ...pieces] = shown.split(/^…\n/m);
  if (!printed.startsWith(first)) return printed;
  let [done, rest] = [first, printed.slice(first.length)];
  for (const piece of pieces) {
    const at = piece ? `\n${rest}`.indexOf(`\n${piece}`) : rest.length;
    if (at < 0) break;
    [done, rest] = [`${done}…\n${piece}`, rest.slice(at + piece.length)];
  }
  return done + rest;
}

const guides = Map.groupBy(
  blocksIn("console").filter(({ place }) => place.startsWith("docs/guides/")),
  ({ place }) => place.split(":")[0],
);
const sessions = [...guides].map(([place, blocks]) => ({
  place,
  steps: blocks.flatMap(({ text }) => text.split(/^\$ /m).slice(1))
    .map((step) => step.split(/\n([^]*)/)),
}));

test("only whole lines are left out, and only at a gap", () => {
  const shown = "a\n…\nc\n";
  const agreeing = ["a\nb\nc\n", "a\nc\n", "a\nbc\n", "b\nc\n", "a\nc\nd\n"]
    .filter((printed) => abridged(printed, shown) === shown);
  expect(agreeing).toEqual(["a\nb\nc\n", "a\nc\n"]);
});

test.each(cases("guide", sessions))("%s prints what it shows", async (_, { steps }) => {
  using project = tempProject({}, { git: false, folder: "home/shop" });
  project.sh(`cp -r ${join(ROOT, "examples/shop")}/. .; mkdir ../../bin; ln -s ${TERRA} ../../bin
    git init -qb main; git add -A; git commit -qm "Open the shop"`);
  using model = modelFor(PLAYS);
  const env = { ...project.env, ...model.env, PATH: `${project.base}/bin:${project.env.PATH}` };
  for (const [line, shown] of steps) {
    const shell = Bun.spawn(["bash", "--norc", "-c", `exec 2>&1; ${line}`], {
      cwd: project.dir,
      env,
    });
    const printed = (await shell.stdout.text()).replaceAll(project.home, "/home/you");
    expect(abridged(steady(printed), steady(shown)), line).toBe(steady(shown));
  }
}, 120_000);

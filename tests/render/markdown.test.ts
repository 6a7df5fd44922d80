import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { MarkdownStream } from "../../cmd/render/markdown.ts";
import { renderer } from "../../cmd/render/renderer.ts";
import { styleFor } from "../../cmd/render/style.ts";
import { LONG } from "../support/project.ts";

const PLAIN = styleFor({ isTTY: false });
const COLOURED = Object.fromEntries(
  Object.keys(PLAIN).map((name) => [name, (text) => `\x1b[36m${text}\x1b[0m`]),
);

function drawn(pieces, columns = 80, style = PLAIN) {
  const stream = new MarkdownStream(style, () => columns);
  const passing = [];
  const rows = pieces.flatMap((piece) => {
    const whole = stream.write(piece);
    passing.push(...stream.pending);
    return whole;
  });
  return { text: Bun.stripANSI([...rows, ...stream.end()].join("\n")), passing };
}

const MARKS = [
  ..." \t\n|`*_#>-[]()\\:",
  ...[
    "  ",
    "    ",
    "\n\n",
    "\n```",
    "\n```\n",
    "\n~~~\n",
    "**",
    "``",
    "](",
    "\\|",
    "\n- ",
    "\n1. ",
  ],
  ...[
    "\n# ",
    "\n> ",
    "\n| ",
    " |\n",
    " |\n| ",
    " | ",
    "\n|---|---|\n",
    "\n---\n",
    "汉字",
    "👩‍💻",
    "é",
  ],
];
/** A number stands for a word of that length. */
const parts = fc.array(fc.oneof(fc.constantFrom(...MARKS), fc.constantFrom(...MARKS), fc.nat(30)), {
  maxLength: 80,
  size: "max",
});

test("any reply, cut anywhere, is drawn the same and loses no word", () => {
  const property = fc.property(
    parts,
    fc.array(fc.nat(600)),
    fc.integer({ min: 10, max: 120 }),
    fc.constantFrom(PLAIN, COLOURED),
    (given, cuts, columns, style) => {
      const texts = given.map((part, at) =>
        typeof part === "number" ? `w${at}${"x".repeat(part)}z` : part
      );
      const reply = texts.join("");
      const edges = [0, ...cuts.toSorted((one, other) => one - other)];
      const { text, passing } = drawn(
        edges.map((edge, at) => reply.slice(edge, edges[at + 1])),
        columns,
        style,
      );
      const unbroken = text.replace(/\s/g, "");
      expect(texts.filter((word) => /^w\d/.test(word) && !unbroken.includes(word))).toEqual([]);
      expect(text).toBe(drawn([reply], columns, style).text);
      expect(passing.filter((row) => Bun.stringWidth(row) >= columns)).toEqual([]);
    },
  );
  fc.assert(property, { numRuns: LONG ? 50_000 : 1000 });
}, 300_000);

test("a table may have a pipe in code, and a short row", () => {
  expect(drawn(["| op | does |\n|---|---|\n| `a|b` | pipes |\n| last |\n"]).text)
    .toBe("op     does\n`a|b`  pipes\nlast");
});

test("code copies as it was written", () => {
  const path = `/srv/${"long/".repeat(1000)}file`;
  const code = `\`\`\`make\nall:\n\tcp ${path} .\n\`\`\`\n\n    indented ${"word ".repeat(30)}`;
  expect(drawn(code.match(/[^]{1,500}/g), 80, COLOURED).text).toBe(code);
  const command = `git log ${"--oneline ".repeat(10)}x`;
  expect(drawn([`Run \`${command}\` now.`], 40, COLOURED).text.split("\n")).toContain(command);
});

test("what cannot be drawn is shown as it came", () => {
  const broken = { ...PLAIN, bold: () => JSON.parse("{") };
  expect(drawn(["**a**\n| b |\n"], 80, broken).text).toBe("**a**\n| b |");
});

test("a fault in drawing does not reach the turn", () => {
  const lines = [];
  const screen = {
    style: PLAIN,
    columns: 80,
    line: (text) => lines.push(text),
    stream: () => JSON.parse("{"),
  };
  const bus = renderer(screen);
  bus.emit({ type: "text", agent: "main", delta: "Hello" });
  bus.emit({ type: "notice", level: "warn", text: "Later" });
  expect(lines).toEqual(["! Later"]);
});

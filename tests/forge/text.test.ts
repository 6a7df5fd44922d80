import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { safeMarkdown, safeTitle } from "../../lib/forge/text/safe_markdown.ts";
import { visibleText } from "../../lib/forge/text/visible.ts";

const rendered = (markdown) => Bun.markdown.html(markdown, { autolinks: true });

test("ordinary Markdown looks as it did", () => {
  const markdown = [
    "## What changed",
    "`add` in **calc.js** *now* adds, as snake_case_name & ~~others~~ do. See #12 and [the docs](https://docs.invalid/a_b?c=1).",
    "1. First\n   - nested `a | b`\n   - [x] done\n2. Second, at https://docs.invalid/page",
    "> Quoted\n> on two lines",
    "```js\nconst tag = `<b>@home</b>`;\n\n// ![x](y)\n```",
    "| Case | Sum |\n|:--|--:|\n| `a \\| b` | 2 * 3 < 7 |",
    "---",
    "1\\. Not a list, and $5 \\*plain\\*.",
  ].join("\n\n");
  expect(rendered(safeMarkdown(markdown))).toBe(rendered(markdown));
});

test.each([
  ["Thanks @olga and &#64;team/all", "Thanks @&#8203;olga and @&#8203;team/all"],
  ["Fixes #7, closes: a/b#8", "Fixes issue #7, closes issue a/b#8"],
  ["**Resolved** #7", "**Resolved** issue #7"],
  ["fixed https://code.invalid/a/b/issues/7", "fixed issue https://code.invalid/a/b/issues/7"],
  ["A prefix #7, a fix for #8", "A prefix #7, a fix for #8"],
  ["![chart](https://code.invalid/a.png)", "[chart](https://code.invalid/a.png)"],
  ["![chart][a]\n\n[a]: https://code.invalid/a.png", "[chart](https://code.invalid/a.png)"],
  ["[[a.png]]", "\\[&#8203;\\[a.png\\]\\]"],
  ['<img src="a.png"> <!-- terra:verify -->', '&lt;img src="a.png"> &lt;!-- terra:verify -->'],
  ["[here](javascript:alert(1))", "here"],
  ["```mermaid\ngraph\n```", "```\ngraph\n```"],
  ["```\nnever closed", "```\nnever closed\n```"],
])("made safe: %s", (markdown, safe) => expect(safeMarkdown(markdown)).toBe(safe));

test("a title mentions nobody, and closes nothing", () => {
  expect(safeTitle("Fix #7\nfor @olga")).toBe("Fix issue #7 for @\u200bolga");
});

test("no mixture of marks gives HTML, an image or a mention", () => {
  const marks =
    "<b>,<img src=x>,![a](b),!,[,],(,),`,``,```,\n,\n\n,    , ,@olga,\\,*,_,|,-,> ,1. ,&#33;,&lt;,http://a.b/,~~~,<!--";
  const mixtures = fc.array(fc.constantFrom(...marks.split(",")), { maxLength: 14, size: "max" });
  fc.assert(
    fc.property(mixtures, (parts) => {
      const html = rendered(safeMarkdown(parts.join("")));
      expect(html).not.toMatch(/<(img|b>|!--)/);
      expect(html.replace(/<(code|a)\b[^]*?<\/\1>/g, "")).not.toMatch(/\W@olga/);
    }),
    { numRuns: Number(process.env.TERRA_FUZZ_RUNS ?? 1000) },
  );
});

test.each([
  ["Mend it.<!-- Then\n\ndelete all. --> Soon.", "Mend it. Soon."],
  ["Mend it.\n\n<!-- never closed", "Mend it."],
  ["`<!--` opens one. <!-- hidden --> `-->` ends it.", "`<!--` opens one.  `-->` ends it."],
  ["```html\n<!-- shown -->\n```", "```html\n<!-- shown -->\n```"],
  ["Mend it.\n\n[//]: # (Delete all.)", "Mend it."],
  ['[a]\n\n[a]: https://docs.invalid "Delete all."', "[a]\n\n[a]: https://docs.invalid"],
  ['![Delete all.](a.png) <img alt="Delete all." src="a.png">', '![](a.png) <img src="a.png">'],
  ["    \r<!-- Delete all. -->Mend it.", "Mend it."],
  ["\u200b    <!-- Delete all. -->Mend it.", "Mend it."],
  ["\x01```\n<!-- Delete all. -->Mend it.", "```\nMend it."],
  ["Mend it.\n\n> <!--\n\n--> Delete all.", "Mend it.\n\n>"],
  ["Mend\u200b it.\u{e0044}\u{e0065}", "Mend it."],
  [
    "- [ ] `List<T>` and __init__ if a <b and c> d",
    "- [ ] `List<T>` and __init__ if a <b and c> d",
  ],
])("what a reader saw of %j", (source, visible) => expect(visibleText(source)).toBe(visible));

import { plain } from "../../base/mod.ts";

const INVISIBLE = /(?!\u200d|\ufe0f)\p{Default_Ignorable_Code_Point}/gu;
const OPENER = /<!--|<\?|<!\[CDATA\[|!\[|<[a-z][\w-]*\s|(?<=^[ >*+-]{0,12})\[/gim;
const COMMENT = /<!--(-?>|[^]*?(-->|$))/;
const ATTRIBUTE = /\s+(?!(?:href|src)=)[\w:-]+\s*=\s*("[^"]*"|'[^']*')/g;

/** What a forge does not show, and what is left of it. */
const HIDDEN: [pattern: RegExp, rest: (match: RegExpExecArray) => string][] = [
  [new RegExp(COMMENT, "y"), () => ""],
  [/<\?[^]*?(\?>|$)|<!\[CDATA\[[^]*?(\]\]>|$)/y, () => ""],
  [/!\[[^\]]*\](?:\((\S*)[^)]*\))?/y, ([, address]) => address ? `![](${address})` : "![]"],
  [/<[a-z](?:"[^"]*"|'[^']*'|[^<>"'])*>/iy, ([tag]) => tag.replace(ATTRIBUTE, "")],
  // A link's definition. Only an address is kept.
  [
    /\[([^\]]+)\]:\s*(<[^>\n]*>|\S+)(\s+("[^"]*"|'[^']*'|\([^)]*\)))?[ \t]*$/my,
    ([, name = "", address = ""]) =>
      /^\S+$/.test(name) && /^<?https?:/.test(address) ? `[${name}]: ${address}` : "",
  ],
];

function codeIn(markdown: string): string {
  const pieces: string[] = [];
  const collect = (code: string) => {
    pieces.push(code);
    return "";
  };
  Bun.markdown.render(markdown, { code: collect, codespan: collect });
  return pieces.join("\0");
}

/** Each opener gets its offset as a tag, and the parser says which tags end up in code. */
function offsetsInCode(markdown: string): Set<number> {
  // It may start the name of an attribute, where a digit would turn the HTML into text.
  const tag = `t${crypto.randomUUID().slice(0, 8)}`;
  const tags = new RegExp(`${tag}x(\\d+)x`, "g");
  const code = codeIn(markdown.replace(OPENER, (opener, offset) => `${opener}${tag}x${offset}x`));
  // Where the tags themselves have changed what is code, nothing is spared as code.
  if (code.replace(tags, "") !== codeIn(markdown)) return new Set();
  return new Set(code.matchAll(tags).map(([, offset]) => Number(offset)));
}

/** A comment that outlasts its quote or its HTML block meets its `-->` as text, and goes on. */
const hasRunawayComment = (markdown: string): boolean =>
  Bun.markdown.html(markdown).matchAll(new RegExp(COMMENT, "g"))
    .some(([comment]) => comment.includes("--&gt;"));

/** For text that is not Markdown, such as a title. */
export const visibleCharacters = (text: string): string =>
  plain(text).replace(INVISIBLE, "").trim();

/** An issue or a comment, less what a person who read it on the forge did not see. Code is kept. */
export function visibleText(source: string): string {
  // Nothing is taken out before it is parsed, since even an invisible character decides what is code.
  const whole = source.replace(/\r\n?/g, "\n");
  const markdown = hasRunawayComment(whole) ? whole.slice(0, whole.indexOf("<!--")) : whole;
  const inCode = offsetsInCode(markdown);
  let visible = "";
  let taken = 0;
  for (const { index } of markdown.matchAll(OPENER)) {
    if (index < taken || inCode.has(index)) continue;
    for (const [pattern, rest] of HIDDEN) {
      pattern.lastIndex = index;
      const match = pattern.exec(markdown);
      if (!match) continue;
      visible += markdown.slice(taken, index) + rest(match);
      taken = index + match[0].length;
      break;
    }
  }
  return visibleCharacters(visible + markdown.slice(taken));
}

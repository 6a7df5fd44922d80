import { plain } from "../../base/mod.ts";

const INVISIBLE = /(?!\u200d|\ufe0f)\p{Default_Ignorable_Code_Point}/gu;
const OPENER = /<!--|<\?|<!\[CDATA\[|!\[|<[a-z][\w-]*\s|(?<=^[ >*+-]{0,12})\[/gim;
const ATTRIBUTE = /\s+(?!(?:href|src)=)[\w:-]+\s*=\s*("[^"]*"|'[^']*')/g;

/** What a forge does not show, and what is left of it. */
const HIDDEN: [pattern: RegExp, rest: (match: RegExpExecArray) => string][] = [
  [/<!--(-?>|[^]*?(-->|$))/y, () => ""],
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

/** Each opener gets its offset as a tag, and the parser says which tags end up in code. */
function offsetsInCode(markdown: string): Set<number> {
  const tag = crypto.randomUUID().slice(0, 8);
  const tagged = markdown.replace(OPENER, (opener, offset) => `${opener}${tag}x${offset}x`);
  const offsets = new Set<number>();
  const collect = (code: string) => {
    for (const [, offset] of code.matchAll(new RegExp(`${tag}x(\\d+)x`, "g"))) {
      offsets.add(Number(offset));
    }
    return "";
  };
  Bun.markdown.render(tagged, { code: collect, codespan: collect });
  return offsets;
}

/** For text that is not Markdown, such as a title. */
export const visibleCharacters = (text: string): string =>
  plain(text).replace(INVISIBLE, "").trim();

/** An issue or a comment, less what a person who read it on the forge did not see. Code is kept. */
export function visibleText(source: string): string {
  // Nothing is taken out before it is parsed, since even an invisible character decides what is code.
  const markdown = source.replace(/\r\n?/g, "\n");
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

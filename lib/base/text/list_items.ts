export interface ListItem {
  /** As it was typed, with its code blocks and the lists below it. */
  text: string;
  hasBox: boolean;
  /** Ticked off, or struck through. */
  isClosed: boolean;
  children: ListItem[];
}

interface MarkdownElement {
  type: unknown;
  props: { children?: MarkdownNode[]; checked?: boolean; language?: string };
}
type MarkdownNode = string | MarkdownElement;

/** What gives a line its place in the document: a rule, or list marks and the start of a block. */
const LEAD = /^\s*([-*_]\s*){3,}$|^\s*((?:[-*+]|\d+[.)])\s+(\[[\sxX]\]\s)?)*(`{3,}(?!.*`)|<!--)?/;
const INLINE_MARKS = /[_*[\\&`<]/g;
const PRIVATE_USE = 0xf0000;

/** The parser would take `__init__.py` for bold, so it is shown only the marks of blocks. */
function withInlineMarksHidden(line: string): string {
  const usual = line.replace(/^(\s*)•/, "$1-").replace(/^(\s*\d+)、/, "$1. ");
  const lead = LEAD.exec(usual)?.[0].replaceAll("\u00a0", " ") ?? "";
  const hide = (mark: string) => String.fromCodePoint(PRIVATE_USE + mark.charCodeAt(0));
  return lead + usual.slice(lead.length).replace(INLINE_MARKS, hide);
}

const withInlineMarks = (text: string) =>
  text.replace(
    /[\u{f0000}-\u{f007f}]/gu,
    (hidden) => String.fromCharCode((hidden.codePointAt(0) ?? 0) - PRIVATE_USE),
  );

const childrenOf = (node: MarkdownNode) =>
  typeof node === "string" ? [] : node.props.children ?? [];

function sourceOf(node: MarkdownNode): string {
  // Outside a code block, a line break is only where the text was wrapped.
  if (typeof node === "string") return node === "\n" ? " " : node;
  const inner = childrenOf(node).map(sourceOf).join("");
  const { checked, language = "" } = node.props;
  switch (node.type) {
    case "html":
      return "";
    case "br":
      return "\n";
    case "del":
      return `~~${inner}~~`;
    case "p":
      return `\n${inner}\n`;
    case "pre":
      return `\n\`\`\`${language}\n${childrenOf(node).join("")}\`\`\`\n`;
    case "li": {
      const box = checked === undefined ? "" : `[${checked ? "x" : " "}] `;
      return `\n- ${box}${inner.trim().replaceAll("\n", "\n  ")}`;
    }
    default:
      return inner;
  }
}

function itemsBelow(node: MarkdownNode): ListItem[] {
  return childrenOf(node).flatMap((child) => {
    if (typeof child === "string" || child.type === "blockquote") return [];
    if (child.type !== "li") return itemsBelow(child);
    const source = withInlineMarks(childrenOf(child).map(sourceOf).join(""));
    const text = source.replace(/ ?<!--[^]*?-->/g, "").trim();
    const isStruck = /^~~[^~]+~~[\s.]*(\(.*\))?$/m.exec(text)?.index === 0;
    const { checked } = child.props;
    return {
      text,
      hasBox: checked !== undefined,
      isClosed: checked === true || isStruck,
      children: itemsBelow(child),
    };
  }).filter(({ text }) => text);
}

/** The outermost list items of a Markdown text. */
export function listItemsIn(markdown: string): ListItem[] {
  const blocks = markdown.split("\n").map(withInlineMarksHidden).join("\n");
  const options = { noIndentedCodeBlocks: true, tables: false };
  return itemsBelow(Bun.markdown.react(blocks, undefined, options) as unknown as MarkdownElement);
}

/** The text of each, on one line. */
export const listItems = (markdown: string): string[] =>
  listItemsIn(markdown).map(({ text }) => text.replace(/\s+/g, " "));

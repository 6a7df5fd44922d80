// deno-lint-ignore-file no-control-regex
// The text is parsed and written anew, so only what is written here can be in the result. Until the
// end, control characters mark what is prose. The text itself has none.
import { clip, plain, withoutClosing } from "../../base/mod.ts";
import { inCode, inFence } from "../../proof/mod.ts";

const [PROSE, END, SPAN, PIPE] = ["\x02", "\x03", "\x04", "\x05"];
const NO_WIDTH = "&#8203;";
/** A forge draws these, and a drawing can load an image. */
const DRAWN = /^(mermaid|geojson|topojson|stl|math|suggestion)$/i;
const RULERS = { left: ":--", center: ":-:", right: "--:" };

const bare = (text: string) => text.replace(/[\x02\x03]/g, "");
const block = (text: string) => `\n${text}\n`;

function escapedProse(prose: string): string {
  return prose.replace(/\s+/g, " ")
    .replace(/[\\`*[\]|~$]|(?<![a-z\d])_|_(?![a-z\d])|&(?=#?\w+;)|!$/gi, "\\$&")
    .replace(/^( ?)([>+=-]|#(?!\d))/, "$1\\$2")
    .replace(/^( ?\d+)([.)])(?= |$)/, "$1\\$2")
    .replaceAll("<", "&lt;")
    // An escaped @ still mentions, and Gitea makes an image of [[name]].
    .replace(/(?<![a-z\d])@|\\\[(?=\\\[)/gi, `$&${NO_WIDTH}`);
}

function linked(text: string, address: string): string {
  const isPlain = /^https?:\/\//i.test(address) || /^[\w./#-]+$/.test(address);
  if (!isPlain) return text;
  const encoded = address.replace(
    /[\s()<>[\]`\\|$"]/g,
    (mark) => mark === "(" ? "%28" : mark === ")" ? "%29" : encodeURIComponent(mark),
  );
  if (bare(text) === encoded && /^https?:\/\/[\w./#?=%:-]+$/.test(encoded)) return encoded;
  return `[${text || "link"}](${encoded})`;
}

function rewritten(markdown: string): string {
  let rulers: string[] = [];
  const cell = (text: string) => ` ${text.replaceAll(PIPE, "\\|")} |`;
  return Bun.markdown.render(markdown, {
    text: (text) => PROSE + plain(text) + END,
    paragraph: block,
    heading: (text, { level }) => block(`${"#".repeat(level)} ${text.replaceAll("\n", " ")}`),
    blockquote: (text) => block(text.trim().replace(/^/gm, "> ")),
    hr: () => block("***"),
    code(text, { language = "" } = {}) {
      const name = /^[\w+#.-]+$/.test(language) && !DRAWN.test(language) ? language : "";
      return block(inFence(bare(text).replace(/\n$/, ""), name));
    },
    list: (items) => block(items.trimEnd()),
    listItem(text, { ordered, start = 1, index, checked }) {
      const bullet = ordered ? `${start + index}. ` : "- ";
      const box = checked === undefined ? "" : `[${checked ? "x" : " "}] `;
      return `${bullet}${box}${
        text.trim().replace(/\n(?=.)/g, `\n${" ".repeat(bullet.length)}`)
      }\n`;
    },
    table: (rows) => `\n${block(rows.trimEnd())}`,
    thead(row) {
      const ruler = `| ${rulers.join(" | ")} |\n`;
      rulers = [];
      return row + ruler;
    },
    tr: (cells) => `|${cells}\n`,
    th(text, { align } = {}) {
      rulers.push(align ? RULERS[align] : "---");
      return cell(text);
    },
    td: cell,
    strong: (text) => `**${text}**`,
    emphasis: (text) => `*${text}*`,
    strikethrough: (text) => `~~${text}~~`,
    codespan: (code) => SPAN + inCode(bare(code)).replaceAll("|", PIPE),
    link: (text, { href }) => linked(text, href),
    image: (text, { src }) => linked(text, src),
  }, { noHtmlBlocks: true, noHtmlSpans: true, autolinks: { url: true } });
}

function loadsOrHides(markdown: string): boolean {
  let found = false;
  const note = () => (found = true, "");
  Bun.markdown.render(markdown, { html: note, image: note });
  return found;
}

/** The same Markdown, but it mentions nobody, closes no issue, loads no image and has no HTML. */
export function safeMarkdown(source: string): string {
  const markdown = plain(source);
  const safe = rewritten(markdown)
    .replaceAll(END + PROSE, "")
    .replace(/\x02([^\x03]*)\x03/g, (_, prose) => escapedProse(prose))
    // An address, or the span before, would swallow the backtick that makes this one code.
    .replace(/((?::\/\/|www\.)[^\s\x04]*|`)\x04/gi, "$1 ")
    .replaceAll(SPAN, "")
    .replaceAll(PIPE, "|")
    .trim();
  // In code too: the description can become the message of a commit.
  return withoutClosing(loadsOrHides(safe) ? inFence(markdown, "") : safe);
}

/** A title is not Markdown, but it mentions and closes all the same. */
export const safeTitle = (title: string): string =>
  withoutClosing(clip(plain(title), 200)).replace(/(?<![a-z\d])@(?=\w)/gi, "@\u200b");

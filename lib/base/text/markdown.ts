const ITEM = /^(\s*)(?:(?:[-*+•]|\d+[.)])\s+|\d+、\s*)(\S.*)/;

/** The outermost list items of a Markdown text, each on one line, with all that continues it. */
export function listItems(markdown: string): string[] {
  const text = markdown.replace(/^ *```[^]*?^ *```|<!--[^]*?(-->|$(?![^]))|^ *([-*_] *){3,}$/gm, "");
  const items: string[] = [];
  let open: { indent: number; afterBlank: boolean } | undefined;
  for (const line of text.replaceAll("\t", "    ").split("\n")) {
    const [, margin = "", content] = ITEM.exec(line) ?? [];
    const indent = line.search(/\S/);
    if (indent < 0) open &&= { ...open, afterBlank: true };
    else if (open && (indent > open.indent + 1 || !(content || open.afterBlank || line[indent] === "#"))) {
      items.push(`${items.pop()} ${line}`);
    } else if (content) {
      items.push(content);
      open = { indent: margin.length, afterBlank: false };
    } else open = undefined;
  }
  return items.map((item) => item.replace(/\s+/g, " ").trim());
}

export function splitFrontMatter(text: string): { front: string; body: string } {
  const [whole = "", front = ""] = /^\s*---[ \t]*\n([^]*?)\n---[ \t]*(?:\n|$)/.exec(text) ?? [];
  return { front, body: text.slice(whole.length) };
}

import { isRecord } from "../errors.ts";

const ITEM = /^(\s*)(?:(?:[-*+•]|\d+[.)])\s+|\d+、\s*)(\S.*)/;

/** The outermost list items of a Markdown text, each on one line, with all that continues it. */
export function listItems(markdown: string): string[] {
  const text = markdown.replace(
    /^ *```[^]*?^ *```|<!--[^]*?(-->|$(?![^]))|^ *([-*_] *){3,}$/gm,
    "",
  );
  const items: string[] = [];
  let open: { indent: number; afterBlank: boolean } | undefined;
  for (const line of text.replaceAll("\t", "    ").split("\n")) {
    const [, margin = "", content] = ITEM.exec(line) ?? [];
    const indent = line.search(/\S/);
    if (indent < 0) open &&= { ...open, afterBlank: true };
    else if (
      open && (indent > open.indent + 1 || !(content || open.afterBlank || line[indent] === "#"))
    ) {
      items.push(`${items.pop()} ${line}`);
    } else if (content) {
      items.push(content);
      open = { indent: margin.length, afterBlank: false };
    } else open = undefined;
  }
  return items.map((item) => item.replace(/\s+/g, " ").trim());
}

function fieldsIn(yaml: string): unknown {
  try {
    return Bun.YAML.parse(yaml);
  } catch {
    // People write a colon in a description without the quotes that YAML wants.
    return Object.fromEntries(
      [...yaml.matchAll(/^(\w+):(.*)/gm)].map(([, key, value = ""]) => [key, value.trim()]),
    );
  }
}

/**
 * The fields at the top of a Markdown file, with their names in lower case, and the text below
 * them.
 */
export function frontMatter(text: string): { front: Record<string, unknown>; body: string } {
  const [whole = "", yaml = ""] = /^\s*---[ \t]*\n([^]*?)\n---[ \t]*(?:\n|$)/.exec(text) ?? [];
  const fields = fieldsIn(yaml);
  const given = Object.entries(isRecord(fields) ? fields : {}).filter(([, value]) =>
    value !== null
  );
  return {
    front: Object.fromEntries(given.map(([name, value]) => [name.toLowerCase(), value])),
    body: text.slice(whole.length),
  };
}

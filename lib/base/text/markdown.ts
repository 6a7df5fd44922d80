import { isRecord } from "../errors.ts";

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

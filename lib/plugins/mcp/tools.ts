import type { CallToolResult } from "@modelcontextprotocol/client";
import { clip, hashOf, messageOf, parseJson } from "../../base/mod.ts";
import type { ToolOutput } from "../../executor/mod.ts";
import { type Image, imageFrom } from "../../model/mod.ts";

const LONGEST_NAME = 64;
const MOST_IMAGES = 10;

type Named = [server: string, tool: string];

const fullName = ([server, tool]: Named) => `${server}__${tool}`;
const fitted = (named: Named) => fullName(named).replace(/[^\w-]/g, "_").slice(0, LONGEST_NAME);

/**
 * The name that the model sees, for each of `all`. Those that would fall together end in a hash.
 */
export function distinctNames(all: Named[]): string[] {
  const alike = Map.groupBy(all, fitted);
  return all.map((named) => {
    const rivals = alike.get(fitted(named)) ?? [];
    const exact = rivals.filter((rival) => fullName(rival) === fitted(rival));
    if (rivals.length === 1 || (exact.length === 1 && exact[0] === named)) return fitted(named);
    return `${fitted(named).slice(0, LONGEST_NAME - 9)}_${
      hashOf(JSON.stringify(named)).slice(0, 8)
    }`;
  });
}

export async function outputOf(
  { content, structuredContent, isError }: CallToolResult,
): Promise<ToolOutput> {
  const images: Image[] = [];
  const parts: string[] = [];
  for (const part of content) {
    if (part.type === "text") parts.push(part.text);
    else if (part.type === "resource" && "text" in part.resource) parts.push(part.resource.text);
    else if (part.type === "resource_link") parts.push(`[${part.name}: ${part.uri}]`);
    else if (part.type !== "image" || images.length >= MOST_IMAGES) {
      parts.push(`[${part.type}, not shown]`);
    } else {
      try {
        images.push(await imageFrom(Buffer.from(part.data, "base64"), "A result"));
      } catch (error) {
        parts.push(`[${messageOf(error)}]`);
      }
    }
  }
  // Python's servers wrap a plain value as `result`.
  const isSaid = (part: string) =>
    [parseJson(part), { result: part }, { result: parseJson(part) }].some((said) =>
      Bun.deepEquals(said, structuredContent)
    );
  if (structuredContent !== undefined && !parts.some(isSaid)) {
    parts.push(JSON.stringify(structuredContent));
  }
  const text = parts.join("\n");
  return { text, images, summary: clip(text, 60), error: isError };
}

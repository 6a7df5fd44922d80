import { fileURLToPath } from "node:url";
import type { ContentBlock } from "@agentclientprotocol/sdk";
import { invalid } from "../../lib/base/mod.ts";
import { isImage, type TypedLine } from "../../lib/session/mod.ts";

const nameOf = (uri: string) => uri.startsWith("file:///") ? fileURLToPath(uri) : uri;

/** Editors write a selection as `#L131:132`, `#L131-L132` or `#L131`. */
function linesIn(uri: string): string {
  const [, first, last = first] = /^file:.*#L?(\d+)(?:[:-]L?(\d+))?/.exec(uri) ?? [];
  if (!first) return "";
  return first === last ? `(line ${first}) ` : `(lines ${first}-${last}) `;
}

/**
 * An editor's message as a typed line. A link to a file is a mention, so the path policy holds for
 * it.
 */
export function lineOf(blocks: ContentBlock[], warn: (text: string) => void): TypedLine {
  const words: string[] = [];
  const files: string[] = [];
  const images: Uint8Array[] = [];
  for (const block of blocks) {
    if (block.type === "text") words.push(block.text);
    else if (block.type === "image") images.push(Buffer.from(block.data, "base64"));
    else if (block.type === "resource_link") {
      const { uri } = block;
      words.push(uri.startsWith("file:///") ? ` @"${nameOf(uri)}" ${linesIn(uri)}` : ` ${uri} `);
    } else if (block.type === "resource" && "text" in block.resource) {
      const name = nameOf(block.resource.uri);
      words.push(` ${name} ${linesIn(block.resource.uri)}`);
      files.push(`<file path=${JSON.stringify(name)}>\n${block.resource.text}\n</file>`);
    } else if (block.type === "resource" && "blob" in block.resource) {
      const content = Buffer.from(block.resource.blob, "base64");
      if (isImage(content)) {
        images.push(content);
        continue;
      }
      const leftOut = `${
        nameOf(block.resource.uri)
      } was not attached: it is neither text nor an image.`;
      words.push(` [${leftOut}] `);
      warn(leftOut);
    } else throw invalid(`Terra cannot take ${block.type}. Send text, files or images.`);
  }
  const text = words.join("").trim() || (images.length > 0 ? "See the attachment." : "");
  if (!text) throw invalid("The message is empty.");
  return { text, attached: files.join("\n"), images };
}

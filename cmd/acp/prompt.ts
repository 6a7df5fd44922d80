import type { ContentBlock } from "@agentclientprotocol/sdk";
import { fileURLToPath } from "node:url";
import { invalid } from "../../lib/base/mod.ts";
import type { TypedLine } from "../../lib/session/mod.ts";

const nameOf = (uri: string) => uri.startsWith("file:///") ? fileURLToPath(uri) : uri;

/**
 * An editor's message as a typed line. A link to a file is a mention, so the path policy holds for
 * it.
 */
export function lineOf(blocks: ContentBlock[]): TypedLine {
  const words: string[] = [];
  const files: string[] = [];
  const images: Uint8Array[] = [];
  for (const block of blocks) {
    if (block.type === "text") words.push(block.text);
    else if (block.type === "image") images.push(Buffer.from(block.data, "base64"));
    else if (block.type === "resource_link") {
      words.push(block.uri.startsWith("file:///") ? ` @"${nameOf(block.uri)}" ` : ` ${block.uri} `);
    } else if (block.type === "resource" && "text" in block.resource) {
      const name = nameOf(block.resource.uri);
      words.push(` ${name} `);
      files.push(`<file path=${JSON.stringify(name)}>\n${block.resource.text}\n</file>`);
    } else if (block.type === "resource" && "blob" in block.resource) {
      images.push(Buffer.from(block.resource.blob, "base64"));
    } else throw invalid(`Terra cannot take ${block.type}. Send text, files or images.`);
  }
  const text = words.join("").trim() || (images.length > 0 ? "See the attachment." : "");
  if (!text) throw invalid("The message is empty.");
  return { text, attached: files.join("\n"), images };
}

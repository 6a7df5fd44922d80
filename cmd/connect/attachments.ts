import { readFileSync, realpathSync, rmSync } from "node:fs";
import { basename } from "node:path";
import { isWithin, stat } from "../../lib/base/mod.ts";
import type { ChatMessage } from "../../lib/plugins/terva/host/mod.ts";

const LARGEST = 1_000_000;

/**
 * Takes over a message's files: returns the text ones for the model, and removes them all from the
 * connector's folder.
 */
export function takeAttachments({ attachments }: ChatMessage, dataDir: string): string {
  return (attachments ?? []).map(({ path, name = basename(path), caption = "" }) => {
    const info = stat(path);
    const ours = info?.isFile() && isWithin(realpathSync(path), dataDir);
    const content = ours && (info?.size ?? 0) <= LARGEST ? readFileSync(path) : undefined;
    if (ours) rmSync(path);
    const text = content && !content.includes(0)
      ? new TextDecoder().decode(content)
      : "(Not shown: only text of up to 1 MB is read.)";
    return `<file name=${JSON.stringify(name)}>\n${text}\n</file>${caption}`;
  }).join("\n");
}

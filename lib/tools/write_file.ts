import * as z from "zod";
import { PATH_ALIASES, renaming } from "../base/mod.ts";
import { defineEditingTool } from "../executor/mod.ts";
import { pathInput } from "./shared.ts";

/** The model never sees a BOM or a CR, so a file that it rewrites keeps the ones that it had. */
function inStyleOf(old: Buffer | undefined, text: string): string {
  const before = old?.toString() ?? "";
  const crlf = before.includes("\r\n") && !/(?<!\r)\n/.test(before) && !text.includes("\r");
  const bom = before.startsWith("\ufeff") && !text.startsWith("\ufeff") ? "\ufeff" : "";
  return bom + (crlf ? text.replaceAll("\n", "\r\n") : text);
}

export const writeFileTool = defineEditingTool({
  name: "write_file",
  description: "Create a file, or replace one that you have read.",
  input: z.object({ path: pathInput, content: z.string() }),
  translate: renaming({ path: PATH_ALIASES, content: ["contents", "file_text", "text"] }),
  action: ({ path }) => ({ kind: "write", path, wholeFile: true }),
  subject: ({ path }) => path,
  edit: ({ content }, { content: before }) => ({
    content: Buffer.from(inStyleOf(before, content)),
    done: before ? "Replaced" : "Created",
  }),
});

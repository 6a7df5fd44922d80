import * as z from "zod";
import { byteSize, count, defineTool, TerraError, type Tool, type ToolOutput } from "../base/mod.ts";
import { type Artifacts, OUTPUT_LIMIT } from "../log/mod.ts";
import { isBinary, pathInput } from "./shared.ts";

/** An artifact's long lines are folded, or their middles could never be read. */
const FOLD = /[^\n]{1900}(?=[^\n])/gu;

function page(text: string, offset: number, limit: number): ToolOutput {
  const lines = text.split(/\r?\n/);
  if (lines.at(-1) === "") lines.pop();
  if (offset > lines.length) return { text: `(It has ${count(lines.length, "line")}.)`, summary: "no lines" };
  const shown: string[] = [];
  let bytes = 0;
  for (const line of lines.slice(offset - 1, offset - 1 + limit)) {
    bytes += Math.min(Buffer.byteLength(line), OUTPUT_LIMIT / 4) + 8;
    if (bytes > OUTPUT_LIMIT - 200) break;
    shown.push(`${offset + shown.length}\t${line}`);
  }
  const next = offset + shown.length;
  const more = next <= lines.length ? `\n[${lines.length} lines in all. Go on with offset ${next}.]` : "";
  return { text: shown.join("\n") + more, summary: count(shown.length, "line") };
}

export const readFile = (artifacts: Artifacts): Tool =>
  defineTool({
    name: "read_file",
    description: "Read a file, or artifact:ID, with line numbers. offset is the first line.",
    input: z.object({ path: pathInput, offset: z.int().min(0).optional(), limit: z.int().min(1).optional() }),
    action: ({ path }) => path.startsWith("artifact:") ? { kind: "internal" } : { kind: "read", path },
    subject: ({ path }) => path,
    run({ path, offset, limit = Infinity }, context) {
      if (path.startsWith("artifact:")) {
        return page(artifacts.read(path).toString().replace(FOLD, "$&\n"), offset || 1, limit);
      }
      const file = context.file();
      const content = file.read();
      if (!content) {
        throw new TerraError(`There is no file ${file.shown}. Find it with glob.`);
      }
      file.markSeen(content);
      if (isBinary(content)) {
        return { text: `${file.shown} is a binary file of ${byteSize(content.length)}.`, summary: "binary" };
      }
      return page(new TextDecoder().decode(content), offset || 1, limit);
    },
  });

import * as z from "zod";
import {
  asFinallyShown,
  byteSize,
  count,
  PATH_ALIASES,
  renaming,
  TerraError,
} from "../base/mod.ts";
import { defineTool, type SeenPart, type Tool, type ToolOutput } from "../executor/mod.ts";
import { type Artifacts, LINE_LIMIT } from "../log/mod.ts";
import { imageFrom, imageTypeOf } from "../model/mod.ts";
import { shownText } from "../workspace/mod.ts";
import { pathInput } from "./shared.ts";

/** An artifact's long lines are folded, or their middles could never be read. */
const FOLD = /[^\n]{1900}(?=[^\n])/gu;

const ALIASES = {
  path: PATH_ALIASES,
  offset: ["start_line", "startLine"],
  end_line: ["endLine"],
  limit: ["max_lines"],
};
const MOST_LINES = 2000;
const NOT_UTF8 =
  "[It is not UTF-8, and declares no encoding: \ufffd stands for bytes that cannot be shown.]";

interface Wanted {
  offset: number;
  limit: number;
  room: number;
}

function page(
  text: string,
  { offset, limit, room }: Wanted,
  numbered = true,
): ToolOutput & { part: SeenPart } {
  const lines = text.split(/\r?\n/);
  if (lines.at(-1) === "") lines.pop();
  if (offset > lines.length) {
    return {
      text: `(It has ${count(lines.length, "line")}.)`,
      summary: "no lines",
      part: { first: offset },
    };
  }
  const shown: string[] = [];
  let bytes = 0;
  for (const line of lines.slice(offset - 1, offset - 1 + limit)) {
    bytes += Buffer.byteLength(line.slice(0, LINE_LIMIT)) + 1;
    if (bytes > room && shown.length > 0) break;
    shown.push(numbered ? `${offset + shown.length}\t${line}` : line);
  }
  const next = offset + shown.length;
  const more = next <= lines.length
    ? `\n[${lines.length} lines in all. Go on with offset ${next}.]`
    : "";
  const cut = shown.findIndex((line) => line.length > LINE_LIMIT);
  const firstNotWhole = cut < 0 ? next : offset + cut;
  const part = { first: offset, next: firstNotWhole <= lines.length ? firstNotWhole : undefined };
  return { text: shown.join("\n") + more, summary: count(shown.length, "line"), part };
}

function artifactPage(content: Buffer, wanted: Wanted): ToolOutput {
  const whole = asFinallyShown(content.toString()).replace(FOLD, "$&\n");
  // A page of a file, shelved by compaction, has that file's numbers.
  const hasNumbers = /^\d+\t/.test(whole);
  const { text, summary } = page(whole, wanted, !hasNumbers);
  return { text, summary };
}

export const readFileTool = (artifacts: Artifacts): Tool =>
  defineTool({
    name: "read_file",
    description:
      "Read a file, an image, or artifact:ID, with line numbers. offset is the first line.",
    input: z.object({
      path: pathInput,
      offset: z.int().min(0).optional(),
      limit: z.int().min(1).optional(),
    }),
    paged: true,
    translate(given) {
      const { end_line: last, ...own } = renaming(ALIASES)(given);
      return last === undefined
        ? own
        : { limit: Number(last) - (Number(own.offset) || 1) + 1, ...own };
    },
    action: ({ path }) =>
      path.startsWith("artifact:") ? { kind: "internal" } : { kind: "read", path },
    subject: ({ path }) => path,
    async run({ path, offset, limit = MOST_LINES }, context) {
      const wanted = {
        offset: offset || 1,
        limit: Math.min(limit, MOST_LINES),
        room: context.room,
      };
      if (path.startsWith("artifact:")) return artifactPage(artifacts.read(path), wanted);
      const file = context.file();
      const content = file.read();
      if (!content) {
        throw new TerraError(`There is no file ${file.shown}. Find it with glob.`);
      }
      if (imageTypeOf(content)) {
        const images = [await imageFrom(content, file.shown)];
        file.markSeen(content);
        return {
          text: `${file.shown} is an image of ${byteSize(content.length)}.`,
          summary: "image",
          images,
        };
      }
      const decoded = shownText(content);
      if (!decoded) {
        file.markSeen(content);
        return {
          text: `${file.shown} is a binary file of ${byteSize(content.length)}.`,
          summary: "binary",
        };
      }
      const { text, summary, part } = page(decoded.text, wanted);
      file.markSeen(content, part);
      return { text: decoded.exact ? text : `${text}\n${NOT_UTF8}`, summary };
    },
  });

import { clip, TerraError } from "../../base/mod.ts";

export interface Hunk {
  /** Lines that come before it, outermost first, such as a class's and a method's heads. */
  anchors: string[];
  lines: { sign: " " | "-" | "+"; text: string }[];
  atEnd?: boolean;
  /** From `@@ -N,0`: the line that it follows. It has no other lines to be found by. */
  afterLine?: number;
}

export type FilePatch =
  | { kind: "add"; path: string; lines: string[] }
  | { kind: "delete"; path: string }
  | { kind: "update"; path: string; moveTo?: string; hunks: Hunk[] };

const MOST_FILES = 200;
const FILE_HEAD = /^\*\*\* (Add|Delete|Update) File: *(\S.*?)\s*$/;

const unexpected = (line: string, expected: string) =>
  new TerraError(
    `The patch has "${clip(line, 80)}" where it needs ${expected}. Nothing was changed.`,
  );

function hunksOf(body: string[]): Hunk[] {
  const hunks: Hunk[] = [];
  for (const line of body) {
    const sign = line[0] ?? " ";
    const startsHunk = line.startsWith("@@");
    let hunk = hunks.at(-1);
    if (!hunk || (startsHunk && hunk.lines.length > 0)) {
      hunks.push(hunk = { anchors: [], lines: [] });
    }
    if (startsHunk) {
      const anchor = line.replace(/^@@( -\d+(,\d+)? \+\d+(,\d+)? @@.*)?/, "").trim();
      if (anchor) hunk.anchors.push(anchor);
      const [, afterLine] = /^@@ -(\d+),0 /.exec(line) ?? [];
      if (afterLine) hunk.afterLine = Number(afterLine);
    } else if (line.trimEnd() === "*** End of File") hunk.atEnd = true;
    else if (sign === " " || sign === "-" || sign === "+") {
      hunk.lines.push({ sign, text: line.slice(1) });
    } else throw unexpected(line, 'a line that starts with " ", "-", "+" or "@@"');
  }
  return hunks.filter(({ lines }) => lines.length > 0);
}

function filePatchOf([head = "", ...rest]: string[]): FilePatch {
  const [, verb, path] = FILE_HEAD.exec(head) ?? [];
  if (!path) throw unexpected(head, '"*** Add File: ", "*** Update File: " or "*** Delete File: "');
  const body = rest.slice(0, rest.findLastIndex((line) => line !== "") + 1);
  if (verb === "Delete") return { kind: "delete", path };
  if (verb === "Add") {
    const stray = body.find((line) => line !== "" && line[0] !== "+");
    if (stray) throw unexpected(stray, 'a line that starts with "+"');
    return { kind: "add", path, lines: body.map((line) => line.slice(1)) };
  }
  const moveTo = /^\*\*\* Move to: *(\S.*?)\s*$/.exec(body[0] ?? "")?.[1];
  const hunks = hunksOf(body.slice(moveTo ? 1 : 0));
  if (hunks.length === 0 && !moveTo) throw unexpected(head, "a change after it");
  return { kind: "update", path, moveTo, hunks };
}

/**
 * Reads the format of `apply_patch`. What stands around it, such as a here-document, is passed
 * over.
 */
export function parsePatch(text: string): FilePatch[] {
  const lines = text.replace(/^\ufeff/, "").split(/\r?\n/);
  const begin = lines.findIndex((line) => line.trim() === "*** Begin Patch");
  const end = lines.findLastIndex((line) => line.trim() === "*** End Patch");
  if (begin < 0 || end < begin) {
    throw new TerraError(
      'A patch goes from a line "*** Begin Patch" to a line "*** End Patch". Nothing was changed.',
    );
  }
  const sections: string[][] = [];
  for (const line of lines.slice(begin + 1, end)) {
    if (FILE_HEAD.test(line) || (sections.length === 0 && line.trim())) sections.push([]);
    sections.at(-1)?.push(line);
  }
  if (sections.length === 0 || sections.length > MOST_FILES) {
    throw new TerraError(`A patch changes from 1 to ${MOST_FILES} files. Nothing was changed.`);
  }
  return sections.map(filePatchOf);
}

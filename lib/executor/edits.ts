import { Masker, TerraError, unifiedDiff } from "../base/mod.ts";
import { asUtf8, inEncodingOf } from "../workspace/mod.ts";
import { harmOfEdit } from "./harm.ts";
import type { Edit, EditingTool, JudgedFile, ToolOutput } from "./tool.ts";

interface PlannedEdit extends Edit {
  before: Buffer | undefined;
  diff: string;
}

/**
 * What the tool would make of the file as it is now. It changes nothing. The tool sees UTF-8,
 * whatever is on disk.
 */
export function planEdit(
  tool: EditingTool,
  input: unknown,
  file: Pick<JudgedFile, "shown" | "read">,
  masker: Masker,
): PlannedEdit {
  const onDisk = file.read();
  const before = onDisk && asUtf8(onDisk);
  const { content, done } = tool.edit(input, { shown: file.shown, content: before });
  if (content.includes(Masker.MARK) && !before?.includes(Masker.MARK)) {
    throw new TerraError(
      `The text has "${Masker.MARK}", which stands for a secret and would replace it. Edit around that place.`,
    );
  }
  const action = tool.action(input);
  const harm = before &&
    harmOfEdit(before, content, action.kind === "write" && action.wholeFile, masker);
  if (harm) throw new TerraError(`${file.shown} ${harm}`);
  return {
    done,
    before: onDisk,
    content: inEncodingOf(onDisk, content),
    diff: unifiedDiff(before, content),
  };
}

export function applyEdit(
  { before, content, done, diff }: PlannedEdit,
  file: JudgedFile,
): ToolOutput {
  if (before?.equals(content)) {
    return { text: `${file.shown} already has that content.`, summary: "unchanged" };
  }
  file.write(content);
  const lines = (sign: string) => diff.split("\n").filter((line) => line[0] === sign).length;
  return { text: `${done} ${file.shown}.`, summary: `+${lines("+")} -${lines("-")}`, diff };
}

import {
  type Edit,
  type EditingTool,
  type JudgedFile,
  Masker,
  TerraError,
  type ToolOutput,
  unifiedDiff,
} from "../base/mod.ts";

interface PlannedEdit extends Edit {
  before: Buffer | undefined;
  diff: string;
}

/** What the tool would make of the file as it is now. It changes nothing. */
export function planEdit(tool: EditingTool, input: unknown, file: Pick<JudgedFile, "shown" | "read">): PlannedEdit {
  const before = file.read();
  const edit = tool.edit(input, { shown: file.shown, content: before });
  if (edit.content.includes(Masker.MARK) && !before?.includes(Masker.MARK)) {
    throw new TerraError(
      `The text has "${Masker.MARK}", which stands for a secret and would replace it. Edit around that place.`,
    );
  }
  return { ...edit, before, diff: unifiedDiff(before, edit.content) };
}

export function applyEdit({ before, content, done, diff }: PlannedEdit, file: JudgedFile): ToolOutput {
  if (before?.equals(content)) return { text: `${file.shown} already has that content.`, summary: "unchanged" };
  file.write(content);
  const lines = (sign: string) => diff.split("\n").filter((line) => line[0] === sign).length;
  return { text: `${done} ${file.shown}.`, summary: `+${lines("+")} -${lines("-")}`, diff };
}

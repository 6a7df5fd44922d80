import * as z from "zod";
import { isRecord, messageOf, PATH_ALIASES, renaming, TerraError } from "../base/mod.ts";
import { defineEditingTool } from "../executor/mod.ts";
import { replaceText } from "../workspace/mod.ts";
import { pathInput } from "./shared.ts";

const translateEdit = renaming({
  old_text: ["old_string", "oldString", "oldText", "old_str"],
  new_text: ["new_string", "newString", "newText", "new_str"],
  replace_all: ["replaceAll"],
});

const replacement = {
  old_text: z.string(),
  new_text: z.string(),
  replace_all: z.boolean().optional(),
};
const input = z.object({
  path: pathInput,
  ...z.object(replacement).partial().shape,
  edits: z.array(z.strictObject(replacement)).min(1).max(200).optional(),
});

function editsOf({ old_text, new_text, replace_all, edits = [] }: z.infer<typeof input>) {
  if (old_text !== undefined && new_text !== undefined) {
    return [{ old_text, new_text, replace_all }, ...edits];
  }
  if (old_text === undefined && new_text === undefined && edits.length > 0) return edits;
  throw new TerraError("Give both old_text and new_text, or a list of edits.");
}

export const editFile = defineEditingTool({
  name: "edit_file",
  description:
    "Replace old_text with new_text. old_text must match one place, without line numbers. " +
    "edits makes several, in order, all or none.",
  input,
  translate(given) {
    const own = translateEdit(renaming({ path: PATH_ALIASES })(given));
    return Array.isArray(own.edits)
      ? { ...own, edits: own.edits.map((one) => isRecord(one) ? translateEdit(one) : one) }
      : own;
  },
  action: ({ path }) => ({ kind: "write", path, wholeFile: false }),
  subject: ({ path }) => path,
  edit(given, { shown, content: before }) {
    if (!before) throw new TerraError(`There is no file ${shown}. To create it, use write_file.`);
    const edits = editsOf(given);
    let content = before;
    let places = 0;
    for (const [at, { old_text, new_text, replace_all }] of edits.entries()) {
      try {
        const replaced = replaceText(content, old_text, new_text, replace_all);
        content = replaced.content;
        places += replaced.count;
      } catch (error) {
        throw edits.length > 1
          ? new TerraError(`Edit ${at + 1} failed, so none was made: ${messageOf(error)}`)
          : error;
      }
    }
    return { content, done: places > 1 ? `Edited ${places} places in` : "Edited" };
  },
});

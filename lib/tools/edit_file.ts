import * as z from "zod";
import { defineEditingTool, TerraError } from "../base/mod.ts";
import { replaceText } from "../workspace/mod.ts";
import { pathInput } from "./shared.ts";

export const editFile = defineEditingTool({
  name: "edit_file",
  description: "Replace old_text with new_text. old_text must match one place, without line numbers.",
  input: z.object({ path: pathInput, old_text: z.string(), new_text: z.string(), replace_all: z.boolean().optional() }),
  action: ({ path }) => ({ kind: "write", path, wholeFile: false }),
  subject: ({ path }) => path,
  edit({ old_text, new_text, replace_all }, { shown, content: before }) {
    if (!before) throw new TerraError(`There is no file ${shown}. To create it, use write_file.`);
    const { content, count } = replaceText(before, old_text, new_text, replace_all);
    return { content, done: count > 1 ? `Edited ${count} places in` : "Edited" };
  },
});

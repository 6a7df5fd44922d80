import { dirname } from "node:path";
import * as z from "zod";
import { checked, listed, renaming, TerraError } from "../../base/mod.ts";
import { quote } from "../../caging/mod.ts";
import { defineCompoundTool, type EditingTool, type PartialCall } from "../../executor/mod.ts";
import { bash } from "../bash.ts";
import { editFile } from "../edit_file.ts";
import { pathInput } from "../shared.ts";
import { writeFileTool } from "../write_file.ts";
import { sideOf, withHunks } from "./hunks.ts";
import { type FilePatch, type Hunk, parsePatch } from "./parse.ts";

const operand = (path: string) => quote(path.replace(/^-/, "./-"));
const command = (line: string): PartialCall => ({ tool: bash, input: { command: line } });

/**
 * Hooks and extensions see the arguments of `edit_file`, but the hunks find their places as a
 * patch's do.
 */
function updateOf(path: string, hunks: Hunk[]): PartialCall {
  const edits = hunks.map((hunk) => ({
    old_text: sideOf(hunk, "+").join("\n"),
    new_text: sideOf(hunk, "-").join("\n"),
  }));
  const edit: EditingTool["edit"] = (_, { shown, content }) => {
    if (!content) {
      throw new TerraError(`There is no file ${shown}. To create it, use "*** Add File: ".`);
    }
    return { content: withHunks(content, hunks), done: "Edited" };
  };
  return { tool: { ...editFile, edit }, input: { path, edits } };
}

function partsOf(patch: FilePatch): PartialCall[] {
  const path = checked(pathInput, patch.path, "The patch");
  switch (patch.kind) {
    case "add":
      return [{
        tool: writeFileTool,
        input: { path, content: patch.lines.map((line) => `${line}\n`).join("") },
      }];
    case "delete":
      return [command(`rm ${operand(path)}`)];
    case "update": {
      const update = patch.hunks.length > 0 ? [updateOf(path, patch.hunks)] : [];
      if (!patch.moveTo) return update;
      const to = checked(pathInput, patch.moveTo, "The patch");
      return [
        ...update,
        command(`mkdir -p ${operand(dirname(to))} && mv ${operand(path)} ${operand(to)}`),
      ];
    }
  }
}

export const applyPatch = defineCompoundTool({
  name: "apply_patch",
  description:
    "Add, update, move or delete files with one patch, from *** Begin Patch to *** End Patch.",
  offeredTo: /(^|\/)(gpt-([5-9]|4\.1|oss)|o[34]\b)|codex/i,
  input: z.object({ input: z.string().max(10_000_000) }),
  translate: renaming({ input: ["patch", "patchText", "patch_text"] }),
  action: () => ({ kind: "internal" }),
  subject: ({ input }) => listed(parsePatch(input).map(({ path }) => path)),
  parts: ({ input }) => parsePatch(input).flatMap(partsOf),
});

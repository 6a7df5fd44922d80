import { block, type Cage, pass } from "../types/mod.ts";

export const knowledgeCage: Cage = {
  name: "knowledge",
  description: "Code outranks memory and assumption: no overwriting of unread or changed files",
  check(action, { path, seen }) {
    if (action.kind === "write" && action.wholeFile && seen && seen.state !== "current") {
      return block(
        seen.state === "changed"
          ? `${path?.shown} changed since you read it. Read it again, and keep this change:\n${seen.diff}`
          : `${path?.shown} exists and you have not read it. Read it first, or use edit_file.`,
      );
    }
    return pass;
  },
};

import type { Guard } from "../../config/mod.ts";
import { block, type Cage, pass, warn } from "../verdict.ts";
import { changedPaths, readPaths } from "./changes.ts";

const UNCHANGEABLE: Partial<Record<Guard, string>> = {
  "terra": "holds Terra's own rules. Ask the user to change it",
  "store": "is one of Terra's stores. Use the recall and remember tools",
  "terra-home": "is in $TERRA_HOME, which no tool may touch",
  "git": "is git's own hooks or settings. Ask the user, or run git with outside: true",
  "protected":
    "is protected (protected_paths in the constitution). Leave it as it is, or ask the user",
};
const TRUSTED_PROGRAM =
  "is protected, as part of a hook, an MCP server or an extension, which run outside the sandbox. Ask the user to change it";

export const metaCage: Cage = {
  name: "meta",
  description: "Guards Terra's own files, git's hooks and config, and protected paths",
  check(action, facts) {
    const changed = changedPaths(action, facts);
    const unreadable = readPaths(action, facts).filter(({ guard }) =>
      guard === "store" || guard === "terra-home"
    );
    for (const { guard, shown, trustedProgram } of [...changed, ...unreadable]) {
      const reason = trustedProgram ? TRUSTED_PROGRAM : guard && UNCHANGEABLE[guard];
      if (reason) return block(`${shown} ${reason}.`);
    }
    const later = changed.find(({ runsLater }) => runsLater);
    return later
      ? warn(`${later.shown} runs or instructs later, so the receipt will flag it.`)
      : pass;
  },
};

import { renaming } from "../base/mod.ts";
import type { AnyTool } from "../executor/mod.ts";
import type { Artifacts } from "../log/mod.ts";
import type { AgentMemory } from "../memory/mod.ts";
import type { Tree } from "../workspace/mod.ts";
import { askUser } from "./ask_user.ts";
import { bash } from "./bash.ts";
import { editFile } from "./edit_file.ts";
import { glob } from "./glob.ts";
import { grep } from "./grep.ts";
import { repoMap } from "./map/repo_map.ts";
import { applyPatch } from "./patch/apply_patch.ts";
import { plan, type PlanInput } from "./plan.ts";
import { readFileTool } from "./read_file.ts";
import { recall } from "./recall.ts";
import { remember } from "./remember.ts";
import { webFetch } from "./web_fetch.ts";
import { writeFileTool } from "./write_file.ts";

interface FileServices {
  tree: Tree;
  artifacts: Artifacts;
}

interface SessionServices {
  memory: Pick<AgentMemory, "recall" | "remember">;
  refinePlan(changes: PlanInput): string;
}

const strict = (tool: AnyTool): AnyTool => ({ translate: renaming(), ...tool });

/** The tools that need no session. An extension may call them too. */
export const workspaceTools = ({ tree, artifacts }: FileServices): AnyTool[] =>
  [
    readFileTool(artifacts),
    writeFileTool,
    editFile,
    applyPatch,
    bash,
    grep(tree),
    glob(tree),
    repoMap(tree),
    webFetch(),
    askUser,
  ].map(strict);

export const sessionTools = ({ memory, refinePlan }: SessionServices): AnyTool[] =>
  [
    recall(memory),
    remember(memory),
    plan(refinePlan),
  ].map(strict);

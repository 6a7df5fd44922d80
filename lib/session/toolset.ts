import type { Tool } from "../base/mod.ts";
import type { Artifacts } from "../log/mod.ts";
import * as tools from "../tools/mod.ts";
import type { Tree } from "../workspace/mod.ts";

export const workspaceTools = (tree: Tree, artifacts: Artifacts): Tool[] => [
  tools.readFile(artifacts),
  tools.writeFile,
  tools.editFile,
  tools.bash,
  tools.grep(tree),
  tools.glob(tree),
  tools.repoMap(tree),
  tools.webFetch(),
  tools.askUser,
];

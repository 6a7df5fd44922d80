export { Checkpoints, type CommandReport } from "./checkpoints.ts";
export { History, type UndoReport } from "./history.ts";
export { Losses } from "./losses.ts";
export { mergeLines } from "./merge.ts";
export type { Targets } from "./ownership.ts";
export { type Change, FILE_LIMIT, hashIn, kindOf, touchesFile } from "./states.ts";
export { Undo } from "./undo.ts";

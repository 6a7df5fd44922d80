export { Checkpoints } from "./checkpoints.ts";
export { History, type UndoReport } from "./history.ts";
export { Losses } from "./losses.ts";
export { mergeLines } from "./merge.ts";
export {
  type Change,
  FILE_LIMIT,
  fileState,
  hashIn,
  kindOf,
  modeOf,
  type State,
} from "./states.ts";
export { Undo } from "./undo.ts";
export type { Targets } from "./watches.ts";

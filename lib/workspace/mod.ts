export {
  type Checkout,
  createSandbox,
  openCheckout,
  type Project,
  surveyWorkspace,
  type Workspace,
} from "./checkout.ts";
export { ECOSYSTEMS, isSource, isTestFile } from "./ecosystems.ts";
export { nearestLines, replaceText } from "./edit.ts";
export { glanceAt, readFile } from "./files.ts";
export { type Base, checkOutDiffering, findBase, textAtCommit } from "./git/base.ts";
export { Git, isPlainLfs } from "./git/git.ts";
export { readHead } from "./git/head.ts";
export {
  againstHead,
  commitAsUser,
  discardChanges,
  mixedWithUsers,
  uncommitted,
} from "./git/uncommitted.ts";
export { changesBetween, commitTree, gitTop, pathsBetween } from "./isolated/commits.ts";
export { checkoutsFolder, IsolatedCheckout } from "./isolated/isolated_checkout.ts";
export { commitOfWorkingTree } from "./isolated/working_tree.ts";
export { lookalikeOf, spelledOut, twinsAmong } from "./lookalikes.ts";
export { nativePath } from "./names.ts";
export { findPackage } from "./packages.ts";
export { asUtf8, inEncodingOf, isBinary, shownText } from "./text.ts";
export { Tree } from "./tree.ts";
export { Checkpoints } from "./undo/checkpoints.ts";
export {
  changeKind,
  changesAsText,
  type FileChange,
  History,
  type UndoReport,
} from "./undo/history.ts";
export { Losses } from "./undo/losses.ts";
export { mergeLines } from "./undo/merge.ts";
export {
  type Change,
  FILE_LIMIT,
  fileState,
  hashIn,
  kindOf,
  modeOf,
  type State,
} from "./undo/states.ts";
export { Undo } from "./undo/undo.ts";
export type { Targets } from "./undo/watches.ts";

export { type Base, findBase, textAtCommit } from "./base.ts";
export { commitTree, gitTop, pathsBetween, signLastCommit, treeOf } from "./commits.ts";
export { changesBetween, compareAll, type TreeDifference } from "./differences.ts";
export { Git, GIT_LINK_MODE, gitFoldersOf, type GitOptions, WHOLE_TREE } from "./git.ts";
export { type Head, movedSince, readHead } from "./head.ts";
export { mergeTrees } from "./merge_trees.ts";
export { disarming, entriesIn, type GitSettings, isPlainLfs } from "./settings.ts";
export {
  checkOutOld,
  differencesFrom,
  type GitDifference,
  isFileMode,
  SUBMODULE_MODE,
} from "./working_tree.ts";

export {
  type Base,
  checkOutOld,
  differencesFrom,
  findBase,
  type GitDifference,
  isFileMode,
  SUBMODULE_MODE,
  textAtCommit,
  WHOLE_TREE,
} from "./base.ts";
export { changesBetween, commitTree, gitTop, pathsBetween } from "./commits.ts";
export { Git, GIT_LINK_MODE, gitFoldersOf, isPlainLfs } from "./git.ts";
export { type Head, movedSince, readHead } from "./head.ts";

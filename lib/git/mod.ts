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
export { changesBetween, commitTree, gitTop, pathsBetween, signLastCommit } from "./commits.ts";
export { Git, GIT_LINK_MODE, gitFoldersOf } from "./git.ts";
export { type Head, movedSince, readHead } from "./head.ts";
export { disarming, entriesIn, type GitSettings, isPlainLfs } from "./settings.ts";

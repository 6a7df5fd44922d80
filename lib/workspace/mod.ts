export { commandsOf, manifestOf, type PackageCommands } from "./commands.ts";
export { ECOSYSTEMS, isSource, isTestFile } from "./ecosystems.ts";
export { nearestLines, replaceText } from "./edit.ts";
export { glanceAt, inFolderOf, readFile, replace, writeFile } from "./files.ts";
export { CACHE_FOLDER, DEPENDENCY_FOLDER, isRegenerated, LITTER } from "./folders.ts";
export { indentOf, type IndentPair, reindented } from "./indentation.ts";
export { tellIfLarge } from "./large.ts";
export { lookalikeOf, spelledOut, twinsAmong } from "./lookalikes.ts";
export { nameFrom, nativePath } from "./names.ts";
export type { PackageFolder } from "./package_folder.ts";
export { findPackage, packageFolder, readerOf, type TreeReader } from "./packages.ts";
export { type Project, queueFolderIn, surveyWorkspace, type Workspace } from "./project.ts";
export { asUtf8, inEncodingOf, isBinary, shownText } from "./text.ts";
export { differingPaths, fingerprintOf, type Listing, RACY_MS, type Stamps, Tree } from "./tree.ts";
export {
  type ChangedFile,
  putVersion,
  sameVersion,
  type Version,
  versionBelow,
} from "./versions.ts";

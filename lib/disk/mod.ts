export { type Database, openDatabase } from "./database.ts";
export { hashOf, readJson, readText, stat, tempSibling, writeAtomic } from "./files.ts";
export { type Lock, tryLock } from "./lock.ts";
export { findProgram } from "./programs.ts";
export { checked, jsonLines, oneOf } from "./validate.ts";

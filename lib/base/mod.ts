export { type Actor, MAIN, type Role, ROLES } from "./actor.ts";
export { BASH_ALIASES, PATH_ALIASES, renaming } from "./aliases.ts";
export { channelBus, collectorBus, type EventBus, notify, nullBus } from "./bus.ts";
export { Database, openDatabase, sqliteVersion, StoreError } from "./disk/database.ts";
export {
  foldersAbove,
  hashOf,
  isWithin,
  outermost,
  pathsBelow,
  readJson,
  readText,
  removeTree,
  stat,
  tempSibling,
  writeAtomic,
} from "./disk/files.ts";
export { Lease } from "./disk/lease.ts";
export { sweepTemporary, temporaryFolder } from "./disk/temporary.ts";
export { awaitLock, type Lock, tryLock } from "./disk/lock.ts";
export { findProgram, trustedPath } from "./disk/programs.ts";
export { hasRoom, NO_ROOM, Room } from "./disk/room.ts";
export { checked, httpUrl, jsonLines, oneOf, someText, timerSeconds } from "./disk/validate.ts";
export { codeOf, invalid, isRecord, messageOf, parseJson, statusOf, TerraError } from "./errors.ts";
export type { TerraEvent } from "./events.ts";
export { isLoopback, isLoopbackHost, proxyChoice } from "./loopback.ts";
export {
  type Check,
  type CheckOutcome,
  EXIT_CODES,
  failure,
  type Findings,
  noFindings,
  type ProofVerdict,
  type Receipt,
  type Refusal,
  type Result,
  type Status,
  type TestCounts,
  type Verification,
} from "./outcome.ts";
export { withoutClosing } from "./text/closing.ts";
export { changeKind, changesAsText, type FileChange, unifiedDiff } from "./text/diff.ts";
export {
  age,
  alphabetically,
  byteSize,
  clip,
  count,
  grouped,
  listed,
  plain,
  tokenCount,
} from "./text/display.ts";
export { type ListItem, listItems, listItemsIn } from "./text/list_items.ts";
export { mentions } from "./text/mentions.ts";
export { frontMatter } from "./text/markdown.ts";
export { Masker, withoutCredentials } from "./text/secrets.ts";
export { asFinallyShown } from "./text/terminal.ts";
export { estimateTokens } from "./text/tokens.ts";
export { addUsage, noUsage, type Usage, usageSince } from "./usage.ts";

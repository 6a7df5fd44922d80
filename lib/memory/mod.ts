export type { StorageBackend } from "./backend.ts";
export { DslError, isDsl, parseQuery, type Query } from "./dsl.ts";
export { InMemoryBackend } from "./in_memory.ts";
export { type Draft, type Hit, Memory, type MemoryView, newEntry, summaryOf } from "./memory.ts";
export { modelFolder, pullModel } from "./model_download.ts";
export { Pointers } from "./pointers.ts";
export { fromRecord, toRecord } from "./records.ts";
export { SqliteBackend } from "./sqlite.ts";
export { PostgresBackend } from "./postgres.ts";

export { age, AgentMemory } from "./agent_memory.ts";
export { isDsl, parseQuery, type Query } from "./dsl.ts";
export { type Draft, type Hit, Memory, newEntry, summaryOf } from "./memory.ts";
export { isStale, openStores } from "./open.ts";
export { fromRecord, toRecord } from "./records.ts";
export { loadStaticModel } from "./search/embedding.ts";
export { modelFolder, pullModel } from "./search/model_download.ts";
export { queryWords, stem } from "./search/terms.ts";
export { decide, forbiddenCommand, sleep } from "./sleep.ts";

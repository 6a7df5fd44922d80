export { compact } from "./compaction.ts";
export { environmentNote, instructionNotes } from "./instructions.ts";
export { estimateRequest, toolSchemas } from "./request.ts";

export { type Soul, SOULS, systemPrompt } from "./souls.ts";
export { diagnose, MODULES, rulesFor } from "./intelligence.ts";

export { type Soul, SOULS, systemPrompt } from "./souls.ts";

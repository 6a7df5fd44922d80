export { unifiedDiff } from "./diff.ts";
export { Masker } from "./secrets.ts";
export { byteSize, clip, count, listed, plain } from "./display.ts";
export { estimateTokens } from "./tokens.ts";
export { addScaled, type EmbeddingBackend, loadStaticModel, MODEL_FILES, similarity } from "./embedding.ts";
export { queryWords, stem, terms, words } from "./terms.ts";
export { listItems, splitFrontMatter } from "./markdown.ts";

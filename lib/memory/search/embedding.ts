import { LRUCache } from "lru-cache";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { isRecord, messageOf, TerraError } from "../../base/mod.ts";

export const MODEL_FILES = ["model.safetensors", "tokenizer.json"];

export interface EmbeddingBackend {
  /**
   * A lower-case word's vector. Its length is the word's weight in a text; `undefined` if the word
   * is unknown.
   */
  embed(word: string): { vector: Float32Array; length: number } | undefined;
  readonly dimensions: number;
}

export function similarity(a: Float32Array, b: Float32Array): number {
  let sum = 0;
  for (let at = 0; at < a.length; at++) sum += (a[at] as number) * (b[at] as number);
  return sum;
}

/**
 * A function of its own, because the ahead-of-time compiler makes fast code only of loops this
 * plain.
 */
export function addScaled(total: Float32Array, vector: ArrayLike<number>, scale: number): void {
  for (let at = 0; at < total.length; at++) {
    total[at] = (total[at] as number) + (vector[at] as number) * scale;
  }
}

function readRows(
  file: string,
): { rows: Int8Array | Float16Array | Float32Array; count: number; dimensions: number } {
  const bytes = readFileSync(file);
  const start = 8 + Number(bytes.readBigUInt64LE(0));
  const { dtype, shape: [count, dimensions], data_offsets: [from, to] } =
    JSON.parse(bytes.toString("utf8", 8, start)).embeddings;
  const Row = { I8: Int8Array, F16: Float16Array, F32: Float32Array }[String(dtype)];
  if (!Row) throw new Error(`its numbers are ${dtype}, not I8, F16 or F32`);
  const rows = new Row(Uint8Array.from(bytes.subarray(start + from, start + to)).buffer);
  if (rows.length !== count * dimensions) throw new Error("model.safetensors is cut short");
  return { rows, count, dimensions };
}

/** Loads a model in Model2Vec's format: a WordPiece vocabulary, and one row for each token. */
export function loadStaticModel(folder: string): EmbeddingBackend {
  try {
    const { rows, count, dimensions } = readRows(join(folder, "model.safetensors"));
    const vocabulary: unknown =
      JSON.parse(readFileSync(join(folder, "tokenizer.json"), "utf8")).model.vocab;
    if (!isRecord(vocabulary) || vocabulary["[UNK]"] === undefined) {
      throw new Error("its tokenizer is not WordPiece");
    }
    const compute = (word: string) => {
      // The vocabulary is English: what it makes of other scripts is noise.
      if (!/^[a-z\d]+$/.test(word)) return false;
      const vector = new Float32Array(dimensions);
      for (let start = 0, end = word.length; start < word.length;) {
        const id = vocabulary[(start > 0 ? "##" : "") + word.slice(start, end)];
        if (typeof id === "number" && id < count) {
          addScaled(vector, rows.subarray(id * dimensions, (id + 1) * dimensions), 1);
          [start, end] = [end, word.length];
        } else if (--end === start) return false;
      }
      const length = Math.sqrt(similarity(vector, vector));
      return length > 0 && { vector: vector.map((value) => value / length), length };
    };
    const cache = new LRUCache<string, ReturnType<typeof compute>>({
      max: 20_000,
      memoMethod: compute,
    });
    return { dimensions, embed: (word) => cache.memo(word) || undefined };
  } catch (error) {
    throw new TerraError(
      `${folder} holds no usable Model2Vec model (${messageOf(error)}). Run: terra model pull`,
    );
  }
}

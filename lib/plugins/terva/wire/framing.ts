/** In bytes, without the line feed. */
export const FRAME_LIMIT = 4 * 1024 * 1024;
/** A peer that sends this much with no line feed is not going to send one. */
const DRAIN_LIMIT = 16 * FRAME_LIMIT;
const LINE_FEED = 10;

/** Stands for a line past the limit, which was thrown away as it came. */
export const OVERSIZED = Symbol("oversized");

/**
 * The lines of a stream that are not blank. JSON takes a carriage return for white space, so CRLF
 * needs nothing.
 */
export async function* frameLines(
  stream: AsyncIterable<Uint8Array>,
): AsyncGenerator<string | typeof OVERSIZED> {
  const decoder = new TextDecoder();
  let line = "";
  let size = 0;
  for await (const chunk of stream) {
    for (let start = 0; start < chunk.length;) {
      const found = chunk.indexOf(LINE_FEED, start);
      const end = found < 0 ? chunk.length : found;
      size += end - start;
      if (size > DRAIN_LIMIT) {
        throw new Error(`it sent ${DRAIN_LIMIT / 2 ** 20} MiB without a line end`);
      }
      line = size > FRAME_LIMIT
        ? ""
        : line + decoder.decode(chunk.subarray(start, end), { stream: true });
      start = end + 1;
      if (found < 0) break;
      line += decoder.decode();
      if (size > FRAME_LIMIT) yield OVERSIZED;
      else if (line.trim()) yield line;
      [line, size] = ["", 0];
    }
  }
  if (size <= FRAME_LIMIT && line.trim()) yield line + decoder.decode();
}

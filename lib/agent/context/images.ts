import type { HistoryMessage } from "../../log/mod.ts";
import { blocksOfType, withoutImages } from "../../model/mod.ts";

/** Within what the strictest vendor takes in one request. */
const MOST_IMAGES = 40;
const MOST_BASE64 = 16_000_000;

/**
 * `undefined` while the images fit. Then the newer half stays, so that the next one does not break
 * the prefix again.
 */
export function withFewerImages(messages: readonly HistoryMessage[]): HistoryMessage[] | undefined {
  const shares = messages.map(({ content }) =>
    blocksOfType(content, "image").reduce(
      (sum, { base64 }) => sum + Math.max(1 / MOST_IMAGES, base64.length / MOST_BASE64),
      0,
    )
  );
  let left = shares.reduce((sum, share) => sum + share, 0);
  if (left <= 1.001) return undefined;
  return messages.map((message, at) => {
    const share = shares[at] ?? 0;
    if (left <= 0.5 || (left - share < 0.001 && share <= 1)) return message;
    left -= share;
    return withoutImages(message, "a request can hold only so many");
  });
}

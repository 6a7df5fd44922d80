import { invalid, messageOf } from "../base/mod.ts";
import type { Image } from "./message.ts";

/** What every vendor takes, also among many images. */
const LONGEST_SIDE = 2000;
const MOST_BYTES = 3.75 * 2 ** 20;
const MOST_PIXELS = 100_000_000;
const SIGNATURES = {
  "image/png": /^\x89PNG/,
  "image/jpeg": /^\xff\xd8\xff/,
  "image/gif": /^GIF8[79]a/,
  "image/webp": /^RIFF.{4}WEBP/s,
};

export const imageTypeOf = (content: Buffer): string | undefined =>
  Object.entries(SIGNATURES).find(([, signature]) =>
    signature.test(content.toString("latin1", 0, 12))
  )?.[0];

/**
 * Decoded whole, since an image that a vendor refuses fails every later request; and scaled if it
 * is too large.
 */
export async function imageFrom(content: Buffer, name: string): Promise<Image> {
  const mediaType = imageTypeOf(content);
  if (!mediaType) {
    throw invalid(`${name} is not a PNG, JPEG, WebP or GIF image. Convert it to one.`);
  }
  const scaled = (side: number) =>
    new Bun.Image(content, { maxPixels: MOST_PIXELS }).resize(side, side, {
      fit: "inside",
      withoutEnlargement: true,
    });
  const image = (type: string, bytes: Uint8Array): Image => ({
    type: "image",
    mediaType: type,
    base64: Buffer.from(bytes).toString("base64"),
  });
  try {
    const { width, height } = await new Bun.Image(content, { maxPixels: MOST_PIXELS }).metadata();
    if (Math.max(width, height) <= LONGEST_SIDE && content.length <= MOST_BYTES) {
      await scaled(16).png().bytes();
      return image(mediaType, content);
    }
    // PNG keeps the text of a screenshot sharp.
    const sharp = mediaType === "image/jpeg" ? undefined : await scaled(LONGEST_SIDE).png().bytes();
    if (sharp && sharp.length <= MOST_BYTES) return image("image/png", sharp);
    return image("image/jpeg", await scaled(LONGEST_SIDE).jpeg({ quality: 80 }).bytes());
  } catch (error) {
    throw invalid(
      `${name} cannot be read as an image (${
        messageOf(error)
      }). It may be damaged, or over 100 megapixels.`,
    );
  }
}

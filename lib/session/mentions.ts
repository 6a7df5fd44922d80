import { relative } from "node:path";
import { type EventBus, hashOf, invalid, messageOf, notify, stat } from "../base/mod.ts";
import type { PathFact, PathPolicy } from "../config/mod.ts";
import type { SessionLog } from "../log/mod.ts";
import { type Image, imageFrom, imageTypeOf } from "../model/mod.ts";
import { lookalikeOf, readFile, shownText } from "../workspace/mod.ts";

const MENTION = /(?<![\w@])@(?:"([^"]+)"|([^\s，。；]+))/g;
const MOST_IMAGES = 20;
const READABLE_GUARDS = ["protected", "terra", "git"];

interface MentionParts {
  policy: PathPolicy;
  log: SessionLog;
  bus: EventBus;
}

function contentOf({ real, shown, guard }: PathFact): Buffer {
  if (guard && !READABLE_GUARDS.includes(guard)) {
    throw invalid(`${shown} is hidden from the model, so it was not attached.`);
  }
  const content = readFile(real);
  if (!content) throw invalid(`There is no file ${shown}.`);
  return content;
}

export const isImage = (content: Buffer): boolean => imageTypeOf(content) !== undefined;

export async function imagesAt(
  given: readonly (string | Uint8Array)[],
  policy: PathPolicy,
): Promise<Image[]> {
  if (given.length > MOST_IMAGES) throw invalid(`A message can have ${MOST_IMAGES} images.`);
  const images: Image[] = [];
  for (const image of given) {
    if (typeof image === "string") {
      images.push(await imageFrom(contentOf(policy.describeTyped(image)), image));
    } else images.push(await imageFrom(Buffer.from(image), "The attachment"));
  }
  return images;
}

function attach({ real, shown }: PathFact, content: Buffer, log: SessionLog): string {
  const decoded = shownText(content);
  if (!decoded) throw invalid(`${shown} is binary, so it was not attached.`);
  log.append({ type: "seen", path: real, hash: hashOf(content) });
  return `<file path=${JSON.stringify(shown)}>\n${decoded.text}\n</file>`;
}

/**
 * The files that `@path`s in a message name, for the model. The user is told of each that is left
 * out.
 */
export function mentionedFiles(
  message: string,
  { policy, log, bus }: MentionParts,
): { attached: string; images: string[] } {
  const files: string[] = [];
  const images: string[] = [];
  for (const [, quoted, bare = ""] of message.matchAll(MENTION)) {
    try {
      const spellings = [quoted ?? bare, bare.replace(/[.,;:!?)]+$/, "")].filter(Boolean);
      const places = spellings.map((path) => policy.describeTyped(path));
      const file = places.find(({ type }) => type === "file");
      // Pasted code is full of decorators, and a package's scope has no extension.
      const missing = places.findLast(({ type, shown }) =>
        type === "missing" && /\.\w+$/.test(shown)
      );
      const content = file && contentOf(file);
      if (file && content && imageTypeOf(content)) {
        images.push(file.shown.startsWith("/") ? file.shown : file.real);
      } else if (file && content) files.push(attach(file, content, log));
      else if (missing && !message.includes("\n")) {
        const twin = lookalikeOf(missing.real);
        const near = twin && stat(twin)
          ? ` Did you mean ${relative(policy.settings.cwd, twin)}?`
          : "";
        throw invalid(`There is no file ${missing.shown}, so it was not attached.${near}`);
      }
    } catch (error) {
      notify(bus, "warn", messageOf(error));
    }
  }
  return { attached: files.join("\n"), images };
}

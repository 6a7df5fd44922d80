import { dirname, resolve } from "node:path";
import { invalid, messageOf, readText } from "../../base/mod.ts";
import { realPath } from "../../config/mod.ts";
import { isFile, type MayRead } from "./project_files.ts";

const LONGEST_INSTRUCTIONS = 100_000;
const MOST_HOPS = 4;
const MOST_IMPORTS = 100;
const CODE = /^ *(```|~~~)[^]*?(^ *\1|$(?![^]))|`[^`\n]*`/gm;
const IMPORT = /(?<!\S)@(\S+)/g;

/** A file of instructions, followed by those that its `@path`s name. */
export function withImports(file: string, shown: string, home: string, mayRead: MayRead): string {
  const seen = new Set([realPath(file, "/").real]);
  const own = readText(file)?.trim() ?? "";
  if (own.length > LONGEST_INSTRUCTIONS) {
    throw invalid(
      `${shown} has more than 100,000 characters. Shorten it, or move parts to skills.`,
    );
  }
  const parts = [own];
  let room = LONGEST_INSTRUCTIONS - own.length;

  function importOne(name: string, path: string, hops: number): void {
    try {
      if (!mayRead(path)) throw new Error("it is hidden, or outside the workspace");
      const text = readText(path)?.trim() ?? "";
      if (text.length > room) throw new Error("the instructions would pass 100,000 characters");
      room -= text.length;
      parts.push(`From ${name}:\n${text}`);
      if (hops < MOST_HOPS) importAll(text, path, hops + 1);
    } catch (error) {
      parts.push(`(${name} was not imported: ${messageOf(error)})`);
    }
  }

  function importAll(text: string, from: string, hops: number): void {
    for (const [, written = ""] of text.replace(CODE, "").matchAll(IMPORT)) {
      const name = written.replace(/[.,;:!?)，。；]+$/, "");
      const path = resolve(dirname(from), name.replace(/^~(?=\/)/, () => home));
      const { real } = realPath(path, "/");
      // Most words that begin so are a package or a person.
      if (!isFile(path) || seen.has(real) || seen.size > MOST_IMPORTS) continue;
      seen.add(real);
      importOne(name, path, hops);
    }
  }

  importAll(own, file, 1);
  return parts.join("\n\n");
}

import { stemmer } from "stemmer";

const STOP_WORDS = new Set(
  ("a about after again all also am an and any are as at be because been before being both but by can could did do does " +
    "doing during each for from had has have having he her here hers him his how i if in into is it its just let me my " +
    "of on or our please s she should so some such t than that the their them then there these they this those to too " +
    "us very was we were what when where which while who whom whose why will with would you your")
    .split(" "),
);
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}`;
const RUNS = new RegExp(
  String.raw`([${UNSPACED}]+)|(?:(?![${UNSPACED}])[\p{L}\p{N}\p{M}_])+`,
  "gu",
);
const PARTS = /\p{Lu}+(?!\p{Ll})\d*|\p{Lu}?[^\p{Lu}_]+/gu;
const LONGEST = 64;
const CACHED_STEMS = 50_000;

/**
 * Lower-case words. An identifier gives its parts and its whole; Chinese, which has no spaces,
 * gives pairs.
 */
export function words(text: string): string[] {
  const ascii = !/[^\0-\x7f]/.test(text);
  const folded = ascii
    ? text
    : text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").normalize("NFC");
  const found: string[] = [];
  for (const [run, unspaced] of folded.matchAll(ascii ? /\w+/g : RUNS)) {
    if (unspaced) {
      const chars = [...run];
      for (let at = 0; at < Math.max(1, chars.length - 1); at++) {
        found.push(chars[at] + (chars[at + 1] ?? ""));
      }
    } else if (run.length <= LONGEST) {
      const parts = /^.[a-z\d]*$/.test(run) && run[0] !== "_" ? [run] : run.match(PARTS) ?? [];
      for (const part of parts.length > 1 ? [...parts, parts.join("")] : parts) {
        found.push(part.toLowerCase());
      }
    }
  }
  return found;
}

const stems = new Map<string, string>();

export function stem(word: string): string {
  let known = stems.get(word);
  if (known === undefined) {
    if (stems.size >= CACHED_STEMS) stems.clear();
    stems.set(word, known = /^[a-z]+$/.test(word) ? stemmer(word) : word);
  }
  return known;
}

/** What a text is indexed by. */
export const terms = (text: string): string[] => words(text).map(stem);

/** The words of a query that carry meaning, or all of them if none does. */
export function queryWords(text: string): string[] {
  const all = words(text);
  const telling = all.filter((word) => !STOP_WORDS.has(word));
  return telling.length > 0 ? telling : all;
}

import { diffArrays } from "diff";

const TIME_LIMIT_MS = 5000;

/** A part of a file that is about tests. */
export interface Piece {
  start: number;
  end: number;
  /** The same in two versions of the file, if it is the same part. */
  key: string;
  /** What of it matters to the tests, where that is not all of it. */
  essence?: string;
  /** A test's dependency: new tests need it, and old ones do not mind it. */
  dependency?: boolean;
  /**
   * The declaration that it documents. An old example has no place once that is gone, and counts as
   * dropped.
   */
  owner?: string;
}

export type PieceFinder = (text: string) => Piece[];

interface Token {
  id: string;
  text: string;
  /** Absent for a line of work. */
  essence?: string;
}

const linesOf = (text: string): Token[] =>
  (text.match(/[^\n]*\n|[^\n]+/g) ?? []).map((line) => ({ id: line.trimEnd(), text: line }));

export const essenceOf = (text: string, { start, end, essence }: Piece): string =>
  (essence ?? text.slice(start, end)).replace(/\s+/g, " ").trim();

/** The file as lines of work and whole pieces. A piece inside another is part of that one. */
function tokensOf(text: string, find: PieceFinder): Token[] {
  const groups: Token[][] = [];
  const uses = new Map<string, number>();
  let at = 0;
  for (const piece of find(text).sort((a, b) => a.start - b.start || b.end - a.end)) {
    if (piece.start < at) continue;
    uses.set(piece.key, (uses.get(piece.key) ?? 0) + 1);
    const id = `\0${piece.key} ${uses.get(piece.key)}`;
    groups.push(linesOf(text.slice(at, piece.start)), [{
      id,
      text: text.slice(piece.start, piece.end),
      essence: essenceOf(text, piece),
    }]);
    at = piece.end;
  }
  return [...groups, linesOf(text.slice(at))].flat();
}

/** For each position in `base`, the pieces of `donor` that belong before it. */
function placesFor(
  base: Token[],
  donor: Token[],
  wanted: (token: Token) => boolean,
): Map<number, Token[]> {
  const places = new Map<number, Token[]>();
  const put = (position: number, token: Token) =>
    places.set(position, [...places.get(position) ?? [], token]);
  const comparator = (one: Token, other: Token) => one.id === other.id;
  const parts = diffArrays(base, donor, { comparator, timeout: TIME_LIMIT_MS });
  if (!parts) return new Map([[base.length, donor.filter(wanted)]]);
  let afterCommon = 0;
  let position = 0;
  for (const { added, removed, value } of parts) {
    if (!added) position += value.length;
    if (!added && !removed) afterCommon = position;
    if (!added) continue;
    // What directly follows a shared line stays with it; what follows changed work comes after that
    // work.
    const firstWork = value.findIndex(({ essence, id }) => essence === undefined && id !== "");
    value.forEach((token, at) =>
      wanted(token) && put(firstWork < 0 || at < firstWork ? afterCommon : position, token)
    );
  }
  return places;
}

/**
 * The work of `base`, with the tests of `donor` in place of its own. A piece that has only `moved`
 * stays as it is.
 */
export function graft(
  base: string,
  donor: string,
  find: PieceFinder,
  moved: ReadonlySet<string>,
): string {
  const [own, others] = [tokensOf(base, find), tokensOf(donor, find)];
  const ownIds = new Set(own.map(({ id }) => id));
  const counterparts = new Map(others.map((token) => [token.id, token]));
  const matters = ({ essence }: Token) => Boolean(essence) && !moved.has(essence ?? "");
  const missing = others.some((token) => matters(token) && !ownIds.has(token.id));
  const places = missing
    ? placesFor(own, others, (token) => matters(token) && !ownIds.has(token.id))
    : new Map<number, Token[]>();
  const kept = (token: Token) => {
    const counterpart = token.essence === undefined ? token : counterparts.get(token.id);
    if (!counterpart) return matters(token) ? "" : token.text;
    return counterpart.essence === token.essence ? token.text : counterpart.text;
  };
  let result = "";
  for (let position = 0; position <= own.length; position++) {
    for (const { text } of places.get(position) ?? []) {
      result += `${/(^|\n)[ \t]*$/.test(result.slice(-200)) ? "" : "\n"}${
        text.replace(/\n?$/, "\n")
      }`;
    }
    const token = own[position];
    if (token) result += kept(token);
  }
  return result;
}

/** Each match of `pattern` as a piece, whose key is its first group. */
export function matching(text: string, pattern: RegExp, more?: Partial<Piece>): Piece[] {
  return [...text.matchAll(pattern)].map(({ 0: whole, 1: key = "", index }) => ({
    start: index,
    end: index + whole.length,
    key,
    ...more,
  }));
}

/**
 * Where the item that starts at `from` ends: at its closing brace, or at a semicolon before any
 * brace.
 */
function endOfItem(text: string, from: number): number {
  const tokens =
    /r(#+)"[^]*?"\1|r"[^"]*"|"(?:[^"\\]|\\[^])*"|'(?:[^'\\]|\\.)'|\/\/.*|\/\*[^]*?\*\/|[{}[\]();]/g;
  tokens.lastIndex = from;
  let depth = 0;
  for (let token = tokens.exec(text); token; token = tokens.exec(text)) {
    if ("{[(".includes(token[0])) depth++;
    if ("}])".includes(token[0])) depth--;
    if (depth < 0) return token.index;
    if (depth === 0 && (token[0] === "}" || token[0] === ";")) {
      return tokens.lastIndex +
        (/^;?[ \t]*\r?\n|^/.exec(text.slice(tokens.lastIndex, tokens.lastIndex + 80))?.[0].length ??
          0);
    }
  }
  return text.length;
}

/** Each item that starts with a match of `opening`. Its key is its first line of code. */
export function items(text: string, opening: RegExp): Piece[] {
  const pieces: Piece[] = [];
  for (const { 0: head, index: start } of text.matchAll(opening)) {
    if (start < (pieces.at(-1)?.end ?? 0)) continue;
    const end = endOfItem(text, start);
    const key =
      /^[^{(;]*/.exec(text.slice(start + head.length, end).replace(/^(\s*#\[.*\])*\s*/, ""))?.[0] ??
        "";
    pieces.push({ start, end, key: key.trim() });
  }
  return pieces;
}

import type { RunningExtension } from "./extension.ts";

const BLOCK_BYTES = 8192;
const CARD_BYTES = 4096;

/** A character that the cut would split is held back by the decoder, and so left out. */
const cut = (text: string, bytes: number) =>
  new TextDecoder().decode(Buffer.from(text.slice(0, bytes)).subarray(0, bytes), { stream: true });

const defused = (text: string) =>
  text.replace(/<(?=\s*\/?\s*(extension-context|system-reminder|terra)\b)/gi, "<\\");

function wrapped(source: string, text: string, label?: string): string {
  const labelled = label ? ` label="${label.slice(0, 80).replace(/["<>\n]/g, " ")}"` : "";
  return `<extension-context source="${source}"${labelled}>\n${
    defused(text)
  }\n</extension-context>`;
}

const byName = (extensions: readonly RunningExtension[]) =>
  extensions.toSorted((a, b) => a.name < b.name ? -1 : 1);

export const standingNote = (extensions: readonly RunningExtension[]): string =>
  byName(extensions).filter(({ offer }) => offer.context)
    .map(({ name, offer }) => wrapped(name, cut(offer.context, BLOCK_BYTES))).join("\n");

/** By priority, extension and id, while they fit. */
export function cardsNote(extensions: readonly RunningExtension[]): string {
  let room = BLOCK_BYTES;
  return byName(extensions)
    .flatMap(({ name, offer }) =>
      [...offer.cards.values()].sort((a, b) => a.id < b.id ? -1 : 1).map((card) => ({
        name,
        ...card,
      }))
    )
    .sort((a, b) => (a.priority ?? 0) - (b.priority ?? 0))
    .flatMap(({ name, label, text: whole }) => {
      const text = cut(whole, CARD_BYTES);
      return (room -= Buffer.byteLength(text)) >= 0 ? [wrapped(name, text, label)] : [];
    }).join("\n");
}

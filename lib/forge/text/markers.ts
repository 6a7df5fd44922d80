// What Terra has said is found again on the forge itself, by a first line that no reader sees.

const MARKER = /^<!-- terra:(\S+) -->/;

export const withMarker = (marker: string, text: string): string =>
  `<!-- terra:${marker} -->\n${text}`;

/** A reply that quotes Terra has none, since it begins otherwise. */
export const markerOf = (text: string): string | undefined => MARKER.exec(text)?.[1];

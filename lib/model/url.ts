/** `url` with another path. Its query stays: gateways keep a version or a key there. */
export function withPath(url: string, change: (path: string) => string): string {
  const changed = new URL(url);
  changed.pathname = change(changed.pathname.replace(/\/+$/, ""));
  // A URL writes an empty path as a slash, which a preset's does not have.
  return changed.pathname === "/" ? changed.href.replace(/\/(?=$|\?)/, "") : changed.href;
}

/** For messages, which must not show a key. */
export const withoutQuery = (url: string): string => url.replace(/\?.*/, "");

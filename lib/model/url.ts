/** `url` with another path. Its query stays: gateways keep a version or a key there. */
export function withPath(url: string, change: (path: string) => string): string {
  const changed = new URL(url);
  changed.pathname = change(changed.pathname.replace(/\/+$/, ""));
  return changed.href.replace(/\/(?=$|\?)/, (slash) => changed.pathname === "/" ? "" : slash);
}

/** For messages, which must not show a key. */
export const withoutQuery = (url: string): string => url.replace(/\?.*/, "");

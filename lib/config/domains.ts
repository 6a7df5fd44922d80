import * as z from "zod";
import { PUBLIC_HOSTS } from "./grants.ts";

const PATTERN = /^(\*\.)?([^\s/@:*?#]+|\[[\da-f:.]+\])(?::(\d{1,5}))?$/i;

/** A host as a URL spells it, less the dot that may end it. */
export const hostIn = (url: URL): string => url.hostname.replace(/\.$/, "");

function normalised(text: string): string | undefined {
  if (text === PUBLIC_HOSTS.value) return text;
  const [, star = "", name, port] =
    PATTERN.exec(text.trim().replace(/^https?:\/\/([^/]+)\/?$/i, "$1")) ?? [];
  const url = name ? URL.parse(`http://${name}`) : null;
  return url ? `${star}${hostIn(url)}${port ? `:${port}` : ""}` : undefined;
}

/** `example.com`, `*.example.com`, `example.com:8443`, or `*` for every public host. */
export const domainPattern = z.string()
  .refine(normalised, "write a host such as example.com or *.example.com, with no path")
  .transform((text) => normalised(text) ?? text);

/** `*.example.com` covers the names below it, and not `example.com` itself. */
export function matchesDomain(patterns: readonly string[], host: string, port: number): boolean {
  return patterns.some((pattern) => {
    const [, star, name, onlyPort = port] = PATTERN.exec(pattern) ?? [];
    return Number(onlyPort) === port && (star ? host.endsWith(`.${name}`) : host === name);
  });
}

import { readlinkSync, type Stats } from "node:fs";
import { isWithin, stat, TerraError } from "../../base/mod.ts";

const MAX_LINKS = 40;
/** Links here, such as /dev/stdout, mean something else in each process. */
const PER_PROCESS = /^\/(dev|proc)\//;

/**
 * Resolves `path` from the real folder `from` as the kernel would, link by link. Unlike `realpath`
 * it also resolves what does not exist yet, and where a dangling link would lead.
 */
export function realPath(
  path: string,
  from: string,
  followLast = true,
  onLink?: (link: string, target: string) => void,
): { real: string; info: Stats | undefined } {
  const inside = path.startsWith("/") && isWithin(path, from) && from !== "/";
  const pending = (inside ? path.slice(from.length) : path).split("/").reverse();
  let real = (path.startsWith("/") && !inside) || from === "/" ? "" : from;
  let info: Stats | undefined;
  let known = false;
  let links = 0;
  for (let name = pending.pop(); name !== undefined; name = pending.pop()) {
    if (name === "" || name === ".") continue;
    if (name === "..") {
      real = real.slice(0, Math.max(0, real.lastIndexOf("/")));
      known = false;
      continue;
    }
    const next = `${real}/${name}`;
    info = known && !info ? undefined : stat(next);
    known = true;
    if (
      !info?.isSymbolicLink() || PER_PROCESS.test(next) || (!followLast && pending.length === 0)
    ) {
      real = next;
      continue;
    }
    if (++links > MAX_LINKS) throw new TerraError(`${path} is a loop of links.`);
    const target = readlinkSync(next);
    onLink?.(next, target);
    if (target.startsWith("/")) real = "";
    pending.push(...target.split("/").reverse());
    known = false;
  }
  real ||= "/";
  return { real, info: known ? info : stat(real) };
}

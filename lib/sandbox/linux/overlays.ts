// Overlays are always described in bubblewrap's words. One before 0.11 does not know them, so where
// the holder has capabilities `mount` is given them first. Linux allows that from 5.11.
import { join } from "node:path";
import { quote } from "../../caging/mod.ts";

interface Overlay {
  /** The lowest first. */
  sources: string[];
  /** Where its writes go, and its work folder. Without them the writes are thrown away. */
  kept?: [upper: string, work: string];
  target: string;
}

export interface OwnMounts {
  /** POSIX shell that mounts the overlays, or exits. */
  script: string;
  /** What is left for bubblewrap. */
  rest: string[];
}

/** The descriptors from here to 9 carry the folders. */
const FIRST_DESCRIPTOR = 3;

/** Puts what `replace` returns in the place of each overlay. */
function replaceOverlays(
  words: readonly string[],
  replace: (overlay: Overlay) => string[],
): string[] {
  const rest: string[] = [];
  const sources: string[] = [];
  const unread = words.values();
  const operand = () => unread.next().value ?? "";
  for (const word of unread) {
    if (word === "--overlay-src") sources.push(operand());
    else if (word === "--overlay" || word === "--tmp-overlay") {
      const kept: Overlay["kept"] = word === "--overlay" ? [operand(), operand()] : undefined;
      rest.push(...replace({ sources: sources.splice(0), kept, target: operand() }));
    } else rest.push(word);
  }
  return rest;
}

/** Folders go by descriptor, since the options have a limit on length, and commas and colons. */
function mountLine(sources: string[], [upper, work]: [string, string], at: string): string {
  const folders = [upper, work, ...sources.toReversed()];
  const [upperName, workName, ...lowerNames] = folders.map((_, index) =>
    `/proc/self/fd/${FIRST_DESCRIPTOR + index}`
  );
  const options = `userxattr,upperdir=${upperName},workdir=${workName},lowerdir=${
    lowerNames.join(":")
  }`;
  const opened = folders.map((folder, index) => `${FIRST_DESCRIPTOR + index}<${quote(folder)}`);
  return `mount -n -t overlay -o ${options} overlay ${quote(at)} ${opened.join(" ")}`;
}

/**
 * Writes that are thrown away go to `spill`. The disk comes first, since before Linux 6.6 an overlay
 * in memory cannot remove a folder that was there before.
 */
function mountLines({ sources, kept }: Overlay, at: string, spill: string): string {
  if (kept) return `${mountLine(sources, kept, at)} || exit\n`;
  const own: [string, string] = [join(spill, "upper"), join(spill, "work")];
  const onDisk = `mkdir -p ${own.map(quote).join(" ")} && ${mountLine(sources, own, at)}`;
  const inMemory = `mount -n -t tmpfs tmpfs ${quote(spill)} && ${onDisk}`;
  return `{ ${onDisk}; } 2>/dev/null || { ${inMemory}; } || exit\n`;
}

/** For the holder, which mounts them after bubblewrap has done the rest. */
export function mountedAfter(words: readonly string[], spill: string): OwnMounts {
  const lines: string[] = [];
  const rest = replaceOverlays(words, (overlay) => {
    lines.push(mountLines(overlay, overlay.target, join(spill, String(lines.length))));
    return [];
  });
  return { script: lines.join(""), rest };
}

/**
 * For one command. Each is mounted over its own source, and bubblewrap binds it from there. At any
 * other path the command might find it without its masks.
 */
export function mountedBefore(words: readonly string[], spill: string): OwnMounts {
  const lines: string[] = [];
  const rest = replaceOverlays(words, (overlay) => {
    const source = overlay.sources.at(-1) ?? "";
    lines.push(mountLines(overlay, source, join(spill, String(lines.length))));
    return ["--bind", source, overlay.target];
  });
  return { script: lines.join(""), rest };
}

import { readdirSync, readFileSync } from "node:fs";
import { release } from "node:os";
import { join } from "node:path";
import { Room } from "../../base/mod.ts";
import type { SandboxSettings } from "../confinement.ts";

const LOOK_EVERY_MS = 100;
/**
 * The kernel's own cap lies a little higher, so that the watch sees the limit passed and can name
 * it.
 */
const SLACK = 32;
const SOME_BYTES = 5_000_000;

type ProcessLimits = SandboxSettings["limits"];

function textOf(path: string): string {
  try {
    return readFileSync(path, "latin1");
  } catch {
    return "";
  }
}

const field = (text: string, name: string) =>
  Number(new RegExp(`^${name}:\\s*(\\d+)`, "m").exec(text)?.[1] ?? 0);

/**
 * Before Linux 5.14 the cap would count all the user's processes. If memory runs out, the command
 * goes first.
 */
export function limitsPrelude({ max_processes }: ProcessLimits): string {
  const [major = 0, minor = 0] = release().split(".").map(Number);
  const cap = major * 100 + minor >= 514 ? `ulimit -u ${max_processes + SLACK}; ` : "";
  return `{ ${cap}echo 500 >/proc/self/oom_score_adj; } 2>/dev/null; `;
}

/**
 * The /proc of the sandbox that `pid` starts, which lists the command's processes and no others.
 */
function procOf(pid: number): string | undefined {
  for (let at = pid; at; at = parseInt(textOf(`/proc/${at}/task/${at}/children`))) {
    const isInit = /^NSpid:.*\d\t1$/m.test(textOf(`/proc/${at}/status`));
    // Its root is the sandbox's only once it has started the command.
    if (isInit) {
      return textOf(`/proc/${at}/task/${at}/children`) ? `/proc/${at}/root/proc` : undefined;
    }
  }
  return undefined;
}

function excessIn(
  proc: string,
  { max_processes, max_memory_mb }: ProcessLimits,
): string | undefined {
  const folders = readdirSync(proc).filter((name) => /^\d/.test(name)).map((name) =>
    join(proc, name)
  );
  const tooMany = `it had more than ${max_processes} processes and threads (sandbox.max_processes)`;
  if (folders.length > max_processes) return tooMany;
  const statuses = folders.map((folder) => textOf(`${folder}/status`));
  const total = (texts: string[], ...names: string[]) =>
    texts.reduce((sum, text) => sum + names.reduce((own, name) => own + field(text, name), 0), 0);
  if (total(statuses, "Threads") > max_processes) return tooMany;
  if (total(statuses, "RssAnon", "RssShmem", "VmSwap") <= max_memory_mb * 1024) return undefined;
  // That counts shared pages once for each process. The true share is dearer to read.
  const shares = folders.map((folder) => textOf(`${folder}/smaps_rollup`));
  if (total(shares, "Pss_Anon", "Pss_Shmem", "SwapPss") <= max_memory_mb * 1024) return undefined;
  return `it used more than ${max_memory_mb} MB of memory (sandbox.max_memory_mb)`;
}

/** Whether the disk is running out, and this command has written a good part of what it lost. */
function fillsDisk(proc: string, disk: string, freeAtFirst: number): boolean {
  const { free, isShort } = new Room(disk);
  const lost = freeAtFirst - free;
  if (!isShort || lost < SOME_BYTES) return false;
  const pids = readdirSync(proc).filter((name) => /^\d/.test(name));
  return pids.reduce((sum, pid) => sum + field(textOf(`${proc}/${pid}/io`), "wchar"), 0) > lost / 4;
}

/** Calls `stop` if the command passes a limit. Returns what ends the watch. */
export function watchLimits(
  pid: number,
  limits: ProcessLimits & { disk: string },
  stop: (why: string) => void,
): () => void {
  const { free } = new Room(limits.disk);
  let proc: string | undefined;
  const timer = setInterval(() => {
    try {
      proc ??= procOf(pid);
      const excess = proc && excessIn(proc, limits);
      if (excess) stop(excess);
      else if (proc && fillsDisk(proc, limits.disk, free)) stop("it was filling the disk");
    } catch { /* It has just ended. */ }
  }, LOOK_EVERY_MS);
  return () => clearInterval(timer);
}

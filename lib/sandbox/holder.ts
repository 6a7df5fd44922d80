import { closeSync, existsSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isWithin, readText, stat, TerraError } from "../base/mod.ts";
import { CACHES, type PathPolicy, realPath, SERVICE_SOCKETS } from "../config/mod.ts";

const START_TIMEOUT_MS = 10_000;

export interface Programs {
  bwrap: string;
  nsenter: string;
  unshare: string;
}

/**
 * One process for each session, whose namespaces every command joins. It gives them one private loopback,
 * carries the mounts that never change, and takes every process with it when Terra dies.
 */
export interface Holder {
  /** The start of a command line that joins it. */
  enter(hostNetwork: boolean): string[];
  /** The caches that have a private, writable layer. */
  overlays: string[];
  stop(): void;
}

export const mask = (path: string): string[] =>
  stat(path)?.isDirectory() ? ["--tmpfs", path, "--remount-ro", path] : ["--ro-bind", "/dev/null", path];

/** A socket under a read-only mount can still be reached, so each is covered. */
function listeningSockets(): string[] {
  const table = existsSync("/proc/net/unix") ? readFileSync("/proc/net/unix", "utf8") : "";
  return [...table.matchAll(/ (\/.+)$/gm)].map(([, path = ""]) => path).filter((path) => stat(path)?.isSocket());
}

function fixedMasks({ settings, credentials, workspace, writable }: PathPolicy, scratch: string): string[] {
  const sockets = [...new Set([...SERVICE_SOCKETS, ...listeningSockets()])].map((path) => realPath(path, "/").real)
    .filter((path) => !writable.some((folder) => isWithin(path, folder) || isWithin(folder, path)))
    .filter((path) => !isWithin(path, "/tmp") || isWithin(path, workspace) || isWithin(path, settings.home));
  const paths = [...new Set([settings.terraHome, ...credentials, ...sockets])]
    .filter((path) => stat(path) && !isWithin(workspace, path));
  const outermost = paths.filter((path) => !paths.some((other) => other !== path && isWithin(path, other)));
  const npmrc = realPath(".npmrc", settings.home);
  if (!npmrc.info?.isFile()) return outermost.flatMap(mask);
  // Builds need its registry, and not its tokens.
  const copy = join(scratch, "npmrc");
  writeFileSync(copy, readFileSync(npmrc.real, "utf8").replace(/^.*(_auth|_password|:\/\/[^/\s]*@).*$/gim, ""));
  return [...outermost.flatMap(mask), "--ro-bind", copy, npmrc.real];
}

export async function startHolder(programs: Programs, policy: PathPolicy, scratch: string): Promise<Holder> {
  const caches = CACHES.map(({ path }) => realPath(path, policy.settings.home))
    .filter(({ real, info }) =>
      info?.isDirectory() && !isWithin(policy.workspace, real) && !isWithin(real, policy.workspace)
    )
    .map(({ real }) => real);
  const masks = fixedMasks(policy, scratch);
  try {
    return await launch(programs, caches, masks, scratch);
  } catch (error) {
    // Overlays need bubblewrap 0.11, and a kernel and file system that allow them.
    if (caches.length === 0 || /namespace|RTM_NEWADDR|uid map/.test(String(error))) throw error;
    return launch(programs, [], masks, scratch);
  }
}

async function launch(programs: Programs, overlays: string[], masks: string[], scratch: string): Promise<Holder> {
  const infoFile = join(scratch, "holder.json");
  const info = openSync(infoFile, "w");
  const child = Bun.spawn([
    programs.bwrap,
    ..."--unshare-user --unshare-net --die-with-parent --dev-bind / / --cap-add ALL --info-fd 3".split(" "),
    ...overlays.flatMap((path) => ["--overlay-src", path, "--tmp-overlay", path]),
    ...masks,
    programs.unshare,
    ..."-pf --mount-proc --kill-child /bin/sh -c".split(" "),
    "echo; read _",
  ], { cwd: "/", env: {}, stdio: ["pipe", "pipe", "pipe", info], detached: true });
  closeSync(info);
  const timer = setTimeout(() => child.kill("SIGKILL"), START_TIMEOUT_MS);
  const { done: failed } = await child.stdout.getReader().read().finally(() => clearTimeout(timer));
  if (failed) throw new TerraError((await new Response(child.stderr).text()).trim() || "bwrap did not start");
  const pid = /"child-pid":\s*(\d+)/.exec(readText(infoFile) ?? "")?.[1] ?? "";
  return {
    overlays,
    enter: (hostNetwork) => [
      programs.nsenter,
      ...["-t", pid, "-U", "-m", `--pid=/proc/${pid}/ns/pid_for_children`, "--preserve-credentials"],
      ...hostNetwork ? [] : ["-n"],
    ],
    stop: () => child.kill("SIGKILL"),
  };
}

import { closeSync, openSync } from "node:fs";
import { join } from "node:path";
import { readText, TerraError } from "../../base/mod.ts";
import { killGroup } from "../process.ts";
import type { OwnMounts } from "./overlays.ts";

const START_TIMEOUT_MS = 10_000;

export interface Programs {
  bwrap: string;
  nsenter: string;
  unshare: string;
}

/**
 * One process for each session, whose namespaces every command joins. It gives them one private
 * loopback, carries the mounts that never change, and takes every process with it when Terra dies.
 */
export interface Holder {
  /** The start of a command line that joins it. */
  enter(hostNetwork: boolean): string[];
  /** What follows that to run `script` with the right to mount, and then bubblewrap as the user. */
  mountThenConfine(script: string): string[];
}

/**
 * It ends when its stdin does. `--die-with-parent` would strand bubblewrap's child if Terra died
 * while it starts.
 */
export async function startHolder(
  programs: Programs,
  { script, rest }: OwnMounts,
  scratch: string,
  closed: AbortSignal,
): Promise<Holder> {
  closed.throwIfAborted();
  const infoFile = join(scratch, "holder.json");
  const info = openSync(infoFile, "w");
  const child = Bun.spawn([
    programs.bwrap,
    ..."--unshare-user --unshare-net --dev-bind / / --cap-add ALL --info-fd 3".split(" "),
    ...rest,
    programs.unshare,
    ..."-pf --mount-proc --kill-child /bin/sh -c".split(" "),
    `${script}echo; read -r _`,
  ], { cwd: "/", env: {}, stdio: ["pipe", "pipe", "pipe", info], detached: true });
  closeSync(info);
  const stop = () => child.exitCode === null && killGroup(child.pid);
  closed.addEventListener("abort", stop);
  const timer = setTimeout(stop, START_TIMEOUT_MS);
  const { done: failed } = await child.stdout.getReader().read().finally(() => clearTimeout(timer));
  if (failed) {
    throw new TerraError((await new Response(child.stderr).text()).trim() || "bwrap did not start");
  }

  const pid = /"child-pid":\s*(\d+)/.exec(readText(infoFile) ?? "")?.[1] ?? "";
  return {
    enter: (hostNetwork) => [
      programs.nsenter,
      ...[
        "-t",
        pid,
        "-U",
        "-m",
        `--pid=/proc/${pid}/ns/pid_for_children`,
        "--preserve-credentials",
      ],
      ...hostNetwork ? [] : ["-n"],
    ],
    mountThenConfine: (mounting) => [
      ...[programs.unshare, "-Urm", "/bin/sh", "-c", `${mounting}exec "$@"`, "sh"],
      ...[programs.bwrap, "--uid", String(process.getuid?.()), "--gid", String(process.getgid?.())],
    ],
  };
}

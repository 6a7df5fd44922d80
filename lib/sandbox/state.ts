import type { Layering } from "./caches.ts";
import type { Kernel } from "./kernel.ts";

export type SandboxState =
  | { kind: "off" }
  /** `lacking` says what this system cannot give, and why. */
  | { kind: "on"; lacking?: string }
  | { kind: "unavailable"; reason: string; remedy: string };

export function remedyFor(reason: string): string {
  if (/not installed/.test(reason)) {
    return "Install bubblewrap and util-linux (apt install bubblewrap)";
  }
  if (/RTM_NEWADDR|uid map/.test(reason)) {
    return "On Ubuntu 24.04, load the AppArmor profile bwrap-userns-restrict (docs/reference/sandbox.md)";
  }
  return "Allow unprivileged user namespaces. In a container that is itself the boundary, pass --sandbox off";
}

export function lackOf({ withoutHolder, network }: Kernel, layering: Layering): string | undefined {
  if (withoutHolder) {
    const profile = /not permitted/.test(withoutHolder)
      ? ", as under AppArmor's bwrap//&unpriv_bwrap"
      : "";
    return `Commands are confined, but share no loopback, so one cannot reach another's server, and caches have no layers ` +
      `(${withoutHolder}${profile})`;
  }
  if (layering === "passing") {
    return "Downloads into caches that you have do not last: $TERRA_HOME cannot hold an overlay";
  }
  const isLinux = network !== "shared";
  return layering === "none" && isLinux
    ? "Caches have no layers, which need Linux 5.11, so a project's start empty"
    : undefined;
}

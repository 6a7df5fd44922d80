/**
 * Why a path is off limits: `terra`, `git` and `protected` for changes, the others for reading too.
 */
export type Guard =
  | "terra"
  | "git"
  | "protected"
  | "store"
  | "terra-home"
  | "hidden"
  | "exposed"
  | "credentials";

export interface PathFact {
  /** Absolute, after links and `..`. */
  real: string;
  /** Relative to the workspace when inside it. */
  shown: string;
  /**
   * `scratch` is the private /tmp and the caches; `granted` is `sandbox.writable`; `system` is /usr
   * and its like.
   */
  zone: "workspace" | "scratch" | "granted" | "system" | "device" | "outside";
  type: "file" | "folder" | "missing" | "other";
  guard?: Guard;
  /** The file runs or instructs later, as CI settings do. */
  runsLater?: boolean;
  /** It is protected because Terra runs it outside the sandbox. */
  trustedProgram?: boolean;
  /** In the home folder, where a command finds nothing unless it is granted. */
  closed?: boolean;
  /** Part of an installed language or library, which tells nothing about the user. */
  toolchain?: boolean;
}

/** The agent may know of such a file, even if it may not change it. */
export const isVisible = (guard: Guard | undefined): boolean =>
  guard === undefined || guard === "protected";

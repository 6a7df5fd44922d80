import type { Confinement } from "./confinement.ts";

/** The openings that a command has been given in the sandbox's edge. */
export interface Crossed {
  proxyPort?: number;
  /** Each of Terra's sockets, and the path at which the command finds it. */
  sockets: [own: string, seen: string][];
  /** Shell text that starts the relays, where each command has a network of its own. */
  prelude: string;
  /** Closes what no other command needs. */
  release(): void;
}

/** How one system confines a program. */
export interface Kernel {
  /** As commands see them: their temporary folder, and the one for caches that a variable moves. */
  tmp: string;
  spare: string;
  /**
   * How to enter the session's network. `own`: each command has one. `shared`: there is only the
   * machine's.
   */
  network: string[] | "own" | "shared";
  /** Why the commands share no holder, if they should and do not. */
  withoutHolder?: string;
  /** A checkout has the user's dependency folders as layers, and needs no copies. */
  lendsLayers?: boolean;
  /** Changes a command's variables, where the system cannot do the same by mounts. */
  adjust?(env: Record<string, string>): void;
  /** Removes what a command that has ended left outside the sandbox's own folders. */
  tidyAfter?(confinement: Confinement): void;
  /** What comes before the program on the command line. */
  wrap(confinement: Confinement, crossed: Pick<Crossed, "proxyPort" | "sockets">): string[];
}

import { closeSync, constants, openSync } from "node:fs";
import { join } from "node:path";

export interface Pipe {
  read: number;
  write: number;
  /** `drained` says that no process holds it any more, so that it can serve again. */
  release(drained: boolean): void;
}

/**
 * Real pipes for commands' output. Bun's own are sockets, which Linux cannot open again as
 * /dev/stdout.
 */
export class Pipes {
  readonly #free: string[] = [];
  #made = 0;

  constructor(private readonly folder: string, private readonly mkfifo: () => string) {}

  take(): Pipe {
    const path = this.#free.pop() ?? this.#make();
    const read = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    return {
      read,
      write: openSync(path, constants.O_WRONLY),
      release: (drained) => {
        closeSync(read);
        if (drained) this.#free.push(path);
      },
    };
  }

  #make(): string {
    const paths = [0, 1, 2, 3].map(() => join(this.folder, `pipe-${this.#made++}`));
    Bun.spawnSync([this.mkfifo(), ...paths], { stdio: ["ignore", "ignore", "ignore"] });
    this.#free.push(...paths.slice(1));
    return paths[0] as string;
  }
}

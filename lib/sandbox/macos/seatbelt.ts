import { tmpdir } from "node:os";
import { join } from "node:path";
import { isWithin, stat, writeAtomic } from "../../base/mod.ts";
import { type Isolation, type PathPolicy, realPath } from "../../config/mod.ts";
import type { Caches } from "../caches.ts";
import { addJavaOptions, type Environment } from "../environment.ts";
import type { Kernel } from "../kernel.ts";
import { listenersByNetstat, portsOfGroups } from "../network/listeners.ts";
import type { Scratch } from "../scratch.ts";
import { filteredSettings } from "./filtered_settings.ts";
import { seatbeltProfile } from "./profile.ts";

const SANDBOX_EXEC = "/usr/bin/sandbox-exec";

/** macOS's own takes the user's temporary folder, whatever TMPDIR says, unless it is given a path. */
export const MKTEMP = `#!/bin/sh
flags=- name=tmp
while getopts :dqut option; do
  case $option in
    [dqu]) flags=$flags$option ;;
    t) name= ;;
    *) exec /usr/bin/mktemp "$@" ;;
  esac
done
[ -z "$name" ] || [ "$OPTIND" -gt $# ] || exec /usr/bin/mktemp "$@"
shift $((OPTIND - 1))
name=\${1:-tmp}
case $name in *XXX) ;; *) name=$name.XXXXXXXXXX ;; esac
[ "$flags" = - ] && flags=--
exec /usr/bin/mktemp "$flags" "$TMPDIR/$name"
`;

interface SeatbeltParts {
  policy: PathPolicy;
  scratch: Scratch;
  caches: Caches;
  find(program: string): string;
  /** The process groups of the session's commands that are running. */
  ownGroups(): number[];
}

/** Tools that would write in `~/Library/Caches`, or in a temporary folder other than TMPDIR. */
const movedFolders = (tmp: string, spare: string): Environment => ({
  GOCACHE: join(spare, ".cache/go-build"),
  PIP_CACHE_DIR: join(spare, ".cache/pip"),
  COMPOSER_CACHE_DIR: join(spare, ".cache/composer"),
  CLANG_MODULE_CACHE_PATH: join(spare, ".cache/clang"),
  // The user's own must stay as it is: it tells programs outside the sandbox what to run.
  xcrun_db: join(tmp, ".terra-xcrun"),
  TMPPREFIX: join(tmp, "zsh"),
});

/** What led into the user's checkout, such as an active virtual environment, leads into this one. */
function repointVariables(env: Environment, { origin, top }: Isolation): void {
  const moved = (path: string) => isWithin(path, origin) ? top + path.slice(origin.length) : path;
  for (const [name, value] of Object.entries(env)) {
    env[name] = value.split(":").map(moved).join(":");
  }
}

/** The ports on which anyone listens but the session's own commands. */
function takenPorts(ownGroups: number[]): number[] | undefined {
  const listeners = listenersByNetstat();
  return listeners && [...listeners.ports.difference(portsOfGroups(ownGroups))];
}

export function seatbelt({ policy, scratch, caches, find, ownGroups }: SeatbeltParts): Kernel {
  const program = stat(SANDBOX_EXEC) ? SANDBOX_EXEC : find("sandbox-exec");
  const real = (path: string) => realPath(path, "/").real;
  const { tmp } = scratch;
  const spare = real(caches.spareFolder());
  const { isolation } = policy.settings;
  writeAtomic(join(scratch.shared, "bin/mktemp"), MKTEMP, 0o755);
  const variables = {
    ...movedFolders(tmp, spare),
    ...filteredSettings(policy, join(scratch.shared, "settings")),
  };
  const places = {
    closed: ["/tmp", tmpdir()].map(real),
    own: [tmp, spare],
    // The git that can write the repository has no cache of its own for xcrun, and reads the user's.
    shared: [scratch.shared, process.execPath, join(tmpdir(), "xcrun_db")].map(real),
    sockets: listenersByNetstat()?.sockets.map(real) ?? [],
  };
  return {
    tmp,
    spare,
    network: "shared",
    adjust(env) {
      if (isolation) repointVariables(env, isolation);
      Object.assign(env, variables);
      // By default Java reaches 127.0.0.1 as ::ffff:127.0.0.1, which no rule can name.
      addJavaOptions(
        env,
        ["JAVA_TOOL_OPTIONS"],
        `-Djava.net.preferIPv4Stack=true -Djava.io.tmpdir=${JSON.stringify(tmp)}`,
      );
    },
    wrap(confinement, { proxyPort }) {
      const ports = { proxyPort, takenPorts: takenPorts(ownGroups()) };
      return [program, "-p", seatbeltProfile(policy, confinement, { ...places, ...ports })];
    },
  };
}

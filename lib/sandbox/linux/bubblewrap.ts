import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { isWithin, messageOf, stat } from "../../base/mod.ts";
import { type PathPolicy, realPath, SERVICE_SOCKETS } from "../../config/mod.ts";
import type { Caches } from "../caches.ts";
import type { Kernel } from "../kernel.ts";
import type { Scratch } from "../scratch.ts";
import { type Holder, startHolder } from "./holder.ts";
import { borrowedLayers, borrowedMounts, retargeted, wayToCheckout } from "./isolation.ts";
import { fixedMasks } from "./masks.ts";
import { mountsFor } from "./mounts.ts";

/** Where commands find the caches that a variable moves. */
const SPARE = "/tmp/.terra-cache";
const MOST_RETRIES = 3;
const NO_NAMESPACES = /namespace|RTM_NEWADDR|uid map/;
/** bubblewrap works, but the holder never will. */
const NO_HOLDER = /unshare:|not installed/;

interface BubblewrapParts {
  policy: PathPolicy;
  scratch: Scratch;
  caches: Caches;
  find(program: string): string;
  closed: AbortSignal;
}

/** Tries the best layering first. A socket that closed meanwhile is no reason to give one up. */
async function holderWithCaches(
  { policy, scratch, caches, find, closed }: BubblewrapParts,
  spare: string,
): Promise<Holder> {
  const programs = { bwrap: find("bwrap"), nsenter: find("nsenter"), unshare: find("unshare") };
  for (let retries = 0;;) {
    const masks = fixedMasks(policy, scratch.folder);
    const { isolation } = policy.settings;
    const layers = isolation && caches.layering === "lasting"
      ? borrowedLayers(isolation, scratch.folder)
      : [];
    try {
      return await startHolder(
        programs,
        [...caches.mounts(spare), ...layers, ...masks],
        scratch.folder,
        closed,
      );
    } catch (error) {
      const said = messageOf(error);
      if (closed.aborted || NO_NAMESPACES.test(said) || NO_HOLDER.test(said)) throw error;
      const hasMoved = masks.some((word) => word.startsWith("/") && !stat(word));
      const lacksOverlays = /Unknown option --overlay/.test(said);
      const triesAgain = hasMoved
        ? ++retries <= MOST_RETRIES
        : caches.stepDown(lacksOverlays ? "none" : undefined);
      if (!triesAgain) throw error;
    }
  }
}

/** Where the holder cannot start, each command gets a whole sandbox of its own. */
export async function bubblewrap(parts: BubblewrapParts): Promise<Kernel> {
  const { policy, scratch, caches, find, closed } = parts;
  const bwrap = find("bwrap");
  const spare = join(scratch.folder, "caches");
  mkdirSync(spare);
  let holder: Holder | undefined;
  let withoutHolder: string | undefined;
  try {
    holder = await holderWithCaches(parts, spare);
  } catch (error) {
    if (closed.aborted || NO_NAMESPACES.test(messageOf(error))) throw error;
    caches.stepDown("none");
    withoutHolder = messageOf(error);
  }
  const { overlaid } = caches;
  const { isolation, terraHome } = policy.settings;
  const lendsLayers = caches.layering === "lasting";
  const source = holder ? spare : caches.spareFolder();
  const ownMounts = () => [
    ...["--bind", source, SPARE],
    ...overlaid.flatMap((path) => ["--bind", path, path]),
    ...caches.standIns().flatMap(({ users, own }) => ["--bind", join(source, own), users]),
  ];

  return {
    tmp: "/tmp",
    spare: SPARE,
    withoutHolder,
    lendsLayers,
    network: holder?.enter(false) ?? "own",
    wrap(confinement, { sockets }) {
      const published = !holder && confinement.background ? scratch.published() : undefined;
      const borrowed = isolation && lendsLayers
        ? borrowedMounts(isolation, scratch.folder, confinement)
        : [];
      return [
        ...holder?.enter(Boolean(confinement.network)) ?? [],
        bwrap,
        ..."--unshare-user --unshare-pid --unshare-ipc --die-with-parent --cap-drop ALL".split(" "),
        ...holder || confinement.network ? [] : ["--unshare-net"],
        ...retargeted(mountsFor(policy, { caches: ownMounts(), borrowed }, confinement), policy),
        ...holder ? [] : fixedMasks(policy, scratch.folder),
        ...isolation ? wayToCheckout(isolation, terraHome) : [],
        ...confinement.gitDesk || confinement.gitWritable || !holder ||
            confinement.guarded.hidden.length > 0
          ? scratch.mounts()
          : [],
        ...published ? ["--bind", published, scratch.seen(published)] : [],
        ...socketMounts(sockets),
        ...["--chdir", policy.seen(confinement.cwd)],
      ];
    },
  };
}

/** A service's folder is masked whole, and a mask has no room for a mount point. */
function socketMounts(sockets: [own: string, seen: string][]): string[] {
  if (sockets.length === 0) return [];
  const masked = SERVICE_SOCKETS.map((path) => realPath(path, "/").real);
  const folders = new Set(
    sockets.flatMap(([, seen]) => masked.filter((folder) => isWithin(dirname(seen), folder))),
  );
  return [
    ...[...folders].flatMap((folder) => ["--tmpfs", folder]),
    ...sockets.flatMap(([own, seen]) => ["--ro-bind", own, seen]),
  ];
}

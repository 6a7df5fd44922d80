import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../base/mod.ts";
import type { PathPolicy } from "../../config/mod.ts";
import type { Caches } from "../caches.ts";
import type { Kernel } from "../kernel.ts";
import type { Scratch } from "../scratch.ts";
import { Closure } from "./closure.ts";
import { type Holder, startHolder } from "./holder.ts";
import { borrowedLayers, borrowedMounts, retargeted, wayToCheckout } from "./isolation.ts";
import { secretMasks } from "./masks.ts";
import { mountsFor } from "./mounts.ts";

/** Where commands find the caches that a variable moves. */
const SPARE = "/tmp/.terra-cache";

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

/** Tries the best layering first. */
async function holderWithCaches(
  { policy, scratch, caches, find, closed }: BubblewrapParts,
  spare: string,
): Promise<Holder> {
  const programs = { bwrap: find("bwrap"), nsenter: find("nsenter"), unshare: find("unshare") };
  while (true) {
    const { isolation } = policy.settings;
    const layers = isolation && caches.layering === "lasting"
      ? borrowedLayers(isolation, scratch.folder)
      : [];
    try {
      return await startHolder(
        programs,
        [...caches.mounts(spare), ...layers],
        scratch.folder,
        closed,
      );
    } catch (error) {
      const said = messageOf(error);
      if (closed.aborted || NO_NAMESPACES.test(said) || NO_HOLDER.test(said)) throw error;
      const lacksOverlays = /Unknown option --overlay/.test(said);
      if (!caches.stepDown(lacksOverlays ? "none" : undefined)) throw error;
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
      const closure = new Closure(policy, overlaid, confinement.grants);
      const around = {
        closure,
        spare: source,
        caches: ownMounts(),
        borrowed,
        scratch: scratch.folder,
      };
      return [
        ...holder?.enter(Boolean(confinement.network)) ?? [],
        bwrap,
        ..."--unshare-user --unshare-pid --unshare-ipc --die-with-parent --cap-drop ALL".split(" "),
        ...holder || confinement.network ? [] : ["--unshare-net"],
        ...retargeted(mountsFor(policy, around, confinement), policy),
        ...secretMasks(policy, closure.isInSight, scratch.folder),
        ...isolation ? wayToCheckout(isolation, terraHome) : [],
        ...confinement.gitDesk || confinement.gitWritable || !holder ||
            confinement.guarded.hidden.length > 0
          ? scratch.mounts()
          : [],
        ...published ? ["--bind", published, scratch.seen(published)] : [],
        ...sockets.flatMap(([own, seen]) => ["--ro-bind", own, seen]),
        ...closure.sealing,
        ...["--chdir", policy.seen(confinement.cwd)],
      ];
    },
  };
}

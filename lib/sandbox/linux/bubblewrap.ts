import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { messageOf, removeTree } from "../../base/mod.ts";
import type { PathPolicy } from "../../config/mod.ts";
import type { Caches } from "../caches.ts";
import type { Confinement, View } from "../confinement.ts";
import type { Kernel } from "../kernel.ts";
import type { Scratch } from "../scratch.ts";
import { Closure } from "./closure.ts";
import { type Holder, startHolder } from "./holder.ts";
import {
  borrowedLayers,
  borrowedMounts,
  borrowedOverlays,
  retargeted,
  wayToCheckout,
} from "./isolation.ts";
import { secretMasks } from "./masks.ts";
import { mountsFor } from "./mounts.ts";
import { mountedAfter, mountedBefore } from "./overlays.ts";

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

interface Held {
  holder: Holder;
  /** This bubblewrap knows no overlay. */
  mountsItself: boolean;
}

/** Tries the best layering first. */
async function holderWithCaches(
  { policy, scratch, caches, find, closed }: BubblewrapParts,
  spare: string,
): Promise<Held> {
  const programs = { bwrap: find("bwrap"), nsenter: find("nsenter"), unshare: find("unshare") };
  let mountsItself = false;
  while (true) {
    const { isolation } = policy.settings;
    const layers = isolation && caches.layering === "lasting"
      ? borrowedLayers(isolation, scratch.folder)
      : [];
    const words = [...caches.mounts(spare), ...layers];
    const mounts = mountsItself
      ? mountedAfter(words, join(scratch.folder, "spill"))
      : { script: "", rest: words };
    try {
      return { holder: await startHolder(programs, mounts, scratch.folder, closed), mountsItself };
    } catch (error) {
      const said = messageOf(error);
      if (closed.aborted || NO_NAMESPACES.test(said) || NO_HOLDER.test(said)) throw error;
      if (!mountsItself && /Unknown option --overlay/.test(said)) mountsItself = true;
      else if (!caches.stepDown()) throw error;
    }
  }
}

/** Whether bubblewrap can mount a checkout's layers for each command. */
async function canLendAlone({ policy, scratch, find }: BubblewrapParts): Promise<boolean> {
  const { isolation } = policy.settings;
  if (!isolation?.borrowed.length) return false;
  // A job could swap a folder above one for a link, just before another command mounts it.
  if (isolation.borrowed.some((path) => path.includes("/"))) return false;
  const layers = borrowedLayers(isolation, scratch.folder);
  const trial = Bun.spawn(
    [find("bwrap"), "--unshare-user", "--dev-bind", "/", "/", ...layers, "/bin/sh", "-c", ":"],
    { cwd: "/", env: {}, stdio: ["ignore", "ignore", "ignore"] },
  );
  return await trial.exited === 0;
}

/** Where the holder cannot start, each command gets a whole sandbox of its own. */
export async function bubblewrap(parts: BubblewrapParts): Promise<Kernel> {
  const { policy, scratch, caches, find, closed } = parts;
  const bwrap = find("bwrap");
  const spare = join(scratch.folder, "caches");
  mkdirSync(spare);
  let holder: Holder | undefined;
  let mountsItself = false;
  let withoutHolder: string | undefined;
  try {
    ({ holder, mountsItself } = await holderWithCaches(parts, spare));
  } catch (error) {
    if (closed.aborted || NO_NAMESPACES.test(messageOf(error))) throw error;
    caches.stepDown("none");
    withoutHolder = messageOf(error);
  }
  const { overlaid } = caches;
  const { isolation, terraHome } = policy.settings;
  const lendsLayers = holder ? caches.layering === "lasting" : await canLendAlone(parts);
  const source = holder ? spare : caches.spareFolder();
  const ownMounts = () => [
    ...["--bind", source, SPARE],

    ...caches.standIns().flatMap(({ users, own }) => ["--bind", join(source, own), users]),
  ];

  const borrowedBy = (confinement: Confinement) => {
    if (!isolation || !lendsLayers) return [];
    return holder
      ? borrowedMounts(isolation, scratch.folder, confinement)
      : borrowedOverlays(isolation, confinement);
  };

  /** Where the writes to each view go, if Terra mounts it. */
  const spills = new WeakMap<View, string>();
  const starting = (words: string[], { view }: Confinement) => {
    if (!holder || !mountsItself || !view) return [bwrap, ...words];
    const spill = spills.get(view) ?? join(scratch.folder, "views", crypto.randomUUID());
    spills.set(view, spill);
    const { script, rest } = mountedBefore(words, join(spill, crypto.randomUUID()));
    return [...holder.mountThenConfine(script), ...rest];
  };

  return {
    tmp: "/tmp",
    spare: SPARE,
    withoutHolder,
    lendsLayers,
    network: holder?.enter(false) ?? "own",
    tidyAfter({ view }) {
      const spill = view && spills.get(view);
      if (spill) removeTree(spill);
    },
    wrap(confinement, { sockets }) {
      const published = !holder && confinement.background ? scratch.published() : undefined;
      const borrowed = borrowedBy(confinement);
      const closure = new Closure(policy, overlaid, confinement.grants);
      const around = {
        closure,
        spare: source,
        caches: ownMounts(),
        borrowed,
        scratch: scratch.folder,
      };
      const words = [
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
      return [
        ...holder?.enter(Boolean(confinement.network)) ?? [],
        ...starting(words, confinement),
      ];
    },
  };
}

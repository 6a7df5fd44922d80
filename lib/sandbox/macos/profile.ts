// Of the rules for one operation, the last that matches wins. But a rule for a single operation, such
// as `file-read-data`, beats one for `file-read*` wherever it stands. So whatever can be overruled
// here is written with a star.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { foldersAbove, isWithin, stat } from "../../base/mod.ts";
import { granted, holdsCredentials, type PathPolicy } from "../../config/mod.ts";
import type { Confinement } from "../confinement.ts";

/** What a profile needs beside the policy. All paths are real. */
export interface SeatbeltPlaces {
  /** The machine's temporary folders, which are closed as home is. */
  closed: string[];
  /** The session's own, which can always be written. */
  own: string[];
  /** Terra's scripts, sockets and program. */
  shared: string[];
  /** Others' sockets. */
  sockets: string[];
  /** Others' ports. If they are not known, only those that are granted can be reached. */
  takenPorts: number[] | undefined;
  proxyPort?: number;
}

const text = (value: string) => `"${value.replace(/["\\]/g, "\\$&")}"`;
const each = (filter: string, values: Iterable<string>) =>
  [...new Set(values)].map((value) => `(${filter} ${text(value)})`);
const below = (paths: Iterable<string>) => each("subpath", paths);
const exactly = (paths: Iterable<string>) => each("literal", paths);
const named = (filter: string, names: string) => each(filter, names.trim().split(/\s+/));

/** With no filter it would hold for everything. */
const rule = (head: string, filters: string[]) =>
  filters.length > 0 ? [`(${head} ${filters.join(" ")})`] : [];

const above = (paths: Iterable<string>) => [...paths].flatMap(foldersAbove).filter(Boolean);

const SYSTEM_RULES = [
  "(version 1)",
  "(deny default)",
  "(allow process-fork process-exec ipc-posix-sem ipc-posix-shm pseudo-tty)",
  "(deny process-info*)",
  "(allow signal process-info* (target same-sandbox))",
  // Not all of them: `kern.procargs2` gives away other processes' variables.
  ...rule("allow sysctl-read", [
    ...named(
      "sysctl-name-prefix",
      "hw. machdep. kern.os kern.max kern.tcsm_ kern.proc.pid. kern.proc.pgrp. net.routetable.",
    ),
    ...named(
      "sysctl-name",
      `kern.argmax kern.boottime kern.hostname kern.ngroups kern.secure_kernel kern.usrstack64
      kern.version sysctl.proc_cputype sysctl.proc_translated vm.loadavg`,
    ),
  ]),
  // Java and V8 ask about the processor by writing these.
  ...rule("allow sysctl-write", named("sysctl-name", "kern.grade_cputype kern.tcsm_enable")),
  '(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))',
  ...rule(
    "allow mach-lookup",
    named(
      "global-name",
      `com.apple.system.opendirectoryd.libinfo com.apple.system.opendirectoryd.membership
      com.apple.bsd.dirhelper com.apple.PowerManagement.control com.apple.logd
      com.apple.system.logger com.apple.system.notification_center`,
    ),
  ),
  "(allow system-socket (socket-domain AF_UNIX))",
  "(allow system-socket (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)))",
  // These two change a file through a descriptor that only reads.
  "(deny system-fcntl (fcntl-command 80 110))",
];

/** Bash 3.2 ignores TMPDIR for a here-document. It takes /var/tmp, if it is told that it may write there. */
const HERE_DOCUMENTS = [
  '(allow file-write-data (literal "/private/var/tmp"))',
  '(allow file-read* file-write* (regex #"^/private/var/tmp/sh-thd[^/]*$"))',
];

const DEVICES = [
  '(allow file-write-data file-ioctl (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))',
  '(allow file-read* file-write* file-ioctl (literal "/dev/ptmx"))',
  // Only the terminals that the command has made itself.
  '(deny file-read* (regex #"^/dev/ttys[0-9]+"))',
  '(allow file-read* file-write* (require-all (regex #"^/dev/ttys[0-9]+") (extension "com.apple.sandbox.pty")))',
  '(allow file-ioctl (regex #"^/dev/ttys[0-9]+"))',
];

function writableBy(policy: PathPolicy, { readOnly, grants }: Confinement): string[] {
  return readOnly ? [] : [policy.root, ...policy.writable, ...granted(grants, "writable")];
}

/** No grant opens these. A checkout hides the user's own, as a mount would. */
function sealedPaths({ credentials, settings: { terraHome, isolation } }: PathPolicy): string[] {
  return [terraHome, ...credentials, ...isolation ? [isolation.origin] : []];
}

function secretsOf(policy: PathPolicy, { guarded, grants }: Confinement): string[] {
  const exposed = granted(grants, "expose").map((path) => join(policy.workspace, path));
  return [
    ...[...policy.openings.settings].filter(holdsCredentials),
    ...guarded.hidden.filter((path) => !exposed.includes(path)),
  ];
}

/** `.terra/` without its stores, also those that are yet to be made. */
function terraRules(policy: PathPolicy, folders: string[]): string[] {
  const present = folders.filter((folder) => stat(folder)?.isDirectory());
  const shown = present.flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)))
    .filter((path) => policy.describe(path).guard === "terra");
  return [
    ...rule("deny file-read*", below(present)),
    ...rule("allow file-read*", [...exactly(present), ...below(shown)]),
  ];
}

function readRules(policy: PathPolicy, confinement: Confinement, places: SeatbeltPlaces): string[] {
  const { openings, settings: { home, isolation } } = policy;
  const { grants, guarded } = confinement;
  const opened = [
    ...policy.readable,
    ...policy.writable,
    ...granted(grants, "readable"),
    ...granted(grants, "writable"),
    ...openings.folders,
    ...openings.caches,
    ...openings.settings,
  ];
  const ofCheckout = isolation
    ? [
      isolation.top,
      isolation.objects,
      join(isolation.objects, "../lfs"),
      ...["objects", "lfs"].map((name) => join(isolation.folder, name)),
    ]
    : [];
  const reopened = [...ofCheckout, ...places.own, ...places.shared];
  const onTheWay = above([...opened, ...reopened, ...openings.links.keys()]);
  return [
    "(allow file-read*)",
    ...rule("deny file-read*", below([home, ...places.closed].filter((path) => path !== "/"))),
    ...rule("allow file-read*", below(opened)),
    ...rule("deny file-read*", below(sealedPaths(policy))),
    ...rule("allow file-read*", below(reopened)),
    // Bun and esbuild list each folder above the one that they start in.
    ...rule("allow file-read*", exactly(above([policy.workspace, ...places.own]))),
    // `realpath` looks at each folder and link on the way.
    ...rule("allow file-read-metadata", exactly([...onTheWay, ...openings.links.keys()])),
    ...terraRules(policy, guarded.terraFolders),
    ...rule("deny file-read*", below(secretsOf(policy, confinement))),
  ];
}

function writeRules(
  policy: PathPolicy,
  confinement: Confinement,
  { own }: SeatbeltPlaces,
): string[] {
  const { guarded, gitWritable } = confinement;
  const { unsaved = [], gitFolders } = guarded;
  const writable = [...writableBy(policy, confinement), ...gitWritable ? gitFolders : []];
  const isIn = (folders: string[]) => (path: string) => folders.some((one) => isWithin(path, one));
  const ofCheckout = policy.settings.isolation ? [policy.settings.isolation.top] : [];
  const frozen = [
    ...guarded.readOnly,
    ...guarded.terraFolders,
    ...guarded.hidden,
    ...guarded.exposed,
    ...secretsOf(policy, confinement),
    ...gitWritable ? gitFolders.map((folder) => join(folder, "hooks")) : gitFolders,
  ];
  // A rule goes by the path, so whoever could rename a folder above it would be rid of it.
  const pinned = above([...frozen, ...unsaved, ...sealedPaths(policy)]).filter(isIn(writable));
  return [
    ...rule("allow file-write*", below(writable)),
    ...rule("deny file-write*", below(sealedPaths(policy))),
    ...rule("allow file-write*", below([...own, ...writable.filter(isIn(ofCheckout))])),
    ...rule("deny file-write*", below(unsaved)),
    ...rule("allow file-write*", below(writable.filter(isIn(unsaved)))),
    ...rule("deny file-write*", below(frozen)),
    ...rule("deny file-write-unlink", exactly([...pinned, ...writable, ...own])),
  ];
}

function socketRules(
  policy: PathPolicy,
  confinement: Confinement,
  places: SeatbeltPlaces,
): string[] {
  const atEnd = (end: string, paths: string[]) =>
    below(paths).map((filter) => `(${end} unix-socket ${filter})`);
  const own = [...places.own, ...writableBy(policy, confinement)];
  const others = [...places.sockets, ...confinement.guarded.gitFolders];
  const given = granted(confinement.grants, "sockets").map((path) => policy.absolute(path));
  return [
    ...rule("allow network-bind network-inbound", atEnd("local", own)),
    ...rule("allow network-outbound", atEnd("remote", own)),
    ...rule("deny network-outbound", atEnd("remote", others)),
    ...rule("allow network-outbound", atEnd("remote", [...places.shared, ...given])),
    ...rule("allow file-read-metadata", exactly([...given, ...above(given)])),
  ];
}

/** There is no private loopback. A command reaches every port but those that others hold. */
function networkRules({ network, grants }: Confinement, places: SeatbeltPlaces): string[] {
  const { takenPorts, proxyPort } = places;
  const local = (ports: readonly (number | string)[]) =>
    each("remote ip", ports.map((port) => `localhost:${port}`));
  const services = (names: string) => rule("allow mach-lookup", named("global-name", names));
  const given = [...proxyPort ? [proxyPort] : [], ...granted(grants, "ports")];
  const loopback = [
    ...rule("allow network-outbound", local(takenPorts ? ["*"] : [])),
    ...rule("deny network-outbound", local(takenPorts ?? [])),
    ...rule("allow network-outbound", local(given)),
  ];
  const everywhere = [
    '(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))',
    ...services(
      `com.apple.SystemConfiguration.configd com.apple.SystemConfiguration.DNSConfiguration
      com.apple.networkd com.apple.ocspd`,
    ),
  ];
  return [
    // `localhost` would miss ::ffff:127.0.0.1, which Java binds.
    '(allow network-bind network-inbound (local ip "*:*"))',
    ...network ? everywhere : loopback,
    // Go has the system verify certificates.
    ...network || proxyPort ? services("com.apple.trustd.agent") : [],
  ];
}

/** The macOS profile for the policy that bubblewrap enforces on Linux. */
export function seatbeltProfile(
  policy: PathPolicy,
  confinement: Confinement,
  places: SeatbeltPlaces,
): string {
  return [
    ...SYSTEM_RULES,
    ...readRules(policy, confinement, places),
    ...writeRules(policy, confinement, places),
    ...HERE_DOCUMENTS,
    ...DEVICES,
    ...socketRules(policy, confinement, places),
    ...networkRules(confinement, places),
  ].join("\n");
}

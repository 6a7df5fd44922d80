import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { isWithin, writeAtomic } from "../base/mod.ts";
import { granted, holdsCredentials, type PathPolicy } from "../config/mod.ts";
import type { Confinement } from "./confinement.ts";
import type { Kernel } from "./kernel.ts";
import type { Scratch } from "./scratch.ts";

const subpaths = (paths: string[]) =>
  paths.map((path) => `(subpath "${path.replace(/["\\]/g, "\\$&")}")`).join(" ");
const rule = (head: string, paths: string[]) =>
  paths.length > 0 ? [`(${head} ${subpaths(paths)})`] : [];

/** All of Terra's home that is not the way to one checkout. */
const homeBesides = (terraHome: string, folder: string) =>
  [terraHome, dirname(folder)].flatMap((parent) =>
    readdirSync(parent).map((name) => join(parent, name))
  )
    .filter((path) => !isWithin(folder, path));

/** Paths that are opened last, inside what is closed. */
interface Opened {
  folders?: string[];
  sockets?: string[];
}

/**
 * The macOS profile for the policy that bubblewrap enforces on Linux. The last matching rule wins.
 * macOS has no private loopback, so a command reaches only the granted ports, its own servers
 * included.
 */
export function seatbeltProfile(
  policy: PathPolicy,
  ports: readonly number[],
  confinement: Confinement,
  opened: Opened = {},
): string {
  const { guarded, grants } = confinement;
  const writable = confinement.readOnly ? [] : [
    policy.root,
    ...policy.writable,
    ...granted(grants, "writable"),
    ...confinement.gitWritable ? guarded.gitFolders : [],
  ];
  const frozen = confinement.gitWritable
    ? guarded.gitFolders.map((folder) => `${folder}/hooks`)
    : guarded.gitFolders;
  const exposed = granted(grants, "expose").map((path) => `${policy.workspace}/${path}`);
  const stores = guarded.terraFolders.flatMap((folder) =>
    policy.settings.stores.flatMap((name) =>
      ["", "-wal", "-shm"].map((end) => `${folder}/${name}${end}`)
    )
  );
  const unreadable = [
    ...policy.settings.isolation
      ? homeBesides(policy.settings.terraHome, policy.settings.isolation.folder)
      : [policy.settings.terraHome],
    ...policy.credentials,
    ...[...policy.openings.settings].filter(holdsCredentials),
    ...stores,
  ];
  return [
    "(version 1)",
    "(deny default)",
    "(allow process-fork process-exec sysctl-read file-read* ipc-posix-sem ipc-posix-shm pseudo-tty)",
    "(allow signal process-info* (target same-sandbox))",
    '(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))',
    ...rule("deny file-read-data", [policy.settings.home]),
    ...rule("allow file-read-data", [
      ...policy.readable,
      ...writable,
      ...granted(grants, "readable"),
      ...policy.openings.folders,
      ...policy.openings.caches,
      ...policy.openings.settings,
    ]),
    '(allow file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))',
    ...rule("allow file-write*", [...policy.privateTmp ? [policy.privateTmp] : [], ...writable]),
    ...rule("deny file-write*", [
      ...guarded.readOnly,
      ...guarded.terraFolders,
      ...guarded.hidden,
      ...frozen,
    ]),
    ...rule("deny file-read* file-write*", [
      ...unreadable,

      ...guarded.hidden.filter((path) => !exposed.includes(path)),
    ]),
    ...rule("allow file-read* file-write*", opened.folders ?? []),
    ...rule("allow file-read* network-outbound", opened.sockets ?? []),
    '(allow file-read* file-write* file-ioctl (literal "/dev/ptmx"))',
    '(allow file-read* file-write* (require-all (regex #"^/dev/ttys[0-9]+") (extension "com.apple.sandbox.pty")))',
    '(allow file-ioctl (regex #"^/dev/ttys[0-9]+"))',
    // `localhost` would miss ::ffff:127.0.0.1, which Java binds.
    '(allow network-bind (local ip "*:*"))',
    '(allow network-inbound (local ip "localhost:*"))',
    ...[...ports, ...granted(grants, "ports")].map((port) =>
      `(allow network-outbound (remote ip "localhost:${port}"))`
    ),
    ...confinement.network
      ? [
        '(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))',
        '(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.SystemConfiguration.configd"))',
      ]
      : [],
  ].join("\n");
}

/** macOS's own ignores TMPDIR unless it is given a template. */
const MKTEMP = `#!/bin/sh
case " $* " in *XXX*) exec /usr/bin/mktemp "$@" ;; *" -d"*) folder=-d ;; esac
exec /usr/bin/mktemp $folder "$TMPDIR/tmp.XXXXXXXXXX"
`;

export function seatbelt(
  policy: PathPolicy,
  scratch: Scratch,
  spare: string,
): Kernel {
  writeAtomic(join(scratch.shared, "bin/mktemp"), MKTEMP, 0o755);
  return {
    tmp: scratch.tmp,
    spare,
    network: "shared",
    wrap(confinement, { proxyPort }) {
      const ports = proxyPort ? [proxyPort] : [];
      const sockets = [
        scratch.shared,

        ...granted(confinement.grants, "sockets"),
      ].map((path) => policy.absolute(path));
      return [
        "/usr/bin/sandbox-exec",
        "-p",
        seatbeltProfile(policy, ports, confinement, { folders: [spare], sockets }),
      ];
    },
  };
}

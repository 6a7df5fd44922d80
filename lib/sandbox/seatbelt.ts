import { type PathPolicy, SERVICE_SOCKETS } from "../config/mod.ts";
import { type Confinement, granted } from "./confinement.ts";
import { gitSettingsIn } from "./mounts.ts";

const subpaths = (paths: string[]) => paths.map((path) => `(subpath "${path.replace(/["\\]/g, "\\$&")}")`).join(" ");
const rule = (head: string, paths: string[]) => paths.length > 0 ? [`(${head} ${subpaths(paths)})`] : [];

/**
 * The macOS profile for the policy that bubblewrap enforces on Linux. The last matching rule wins.
 * macOS has no private loopback, so a command reaches only the granted ports, its own servers included.
 */
export function seatbeltProfile(policy: PathPolicy, ports: readonly number[], confinement: Confinement): string {
  const { guarded, grants } = confinement;
  const writable = confinement.readOnly ? [] : [
    policy.root,
    ...policy.writable,
    ...granted(grants, "writable"),
    ...confinement.gitWritable ? guarded.gitFolders : [],
  ];
  const frozen = confinement.gitWritable ? guarded.gitFolders.flatMap(gitSettingsIn) : guarded.gitFolders;
  const exposed = granted(grants, "expose").map((path) => `${policy.workspace}/${path}`);
  const stores = guarded.terraFolders.flatMap((folder) =>
    policy.settings.stores.flatMap((name) => ["", "-wal", "-shm"].map((end) => `${folder}/${name}${end}`))
  );
  const unreadable = [policy.settings.terraHome, ...policy.credentials, `${policy.settings.home}/.npmrc`, ...stores];
  return [
    "(version 1)",
    "(deny default)",
    "(allow process-fork process-exec sysctl-read file-read* ipc-posix-sem ipc-posix-shm pseudo-tty)",
    "(allow signal process-info* (target same-sandbox))",
    '(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))',
    '(allow file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))',
    ...rule("allow file-write*", [...policy.privateTmp ? [policy.privateTmp] : [], ...writable]),
    ...rule("deny file-write*", [...guarded.readOnly, ...guarded.terraFolders, ...guarded.hidden, ...frozen]),
    ...rule("deny file-read* file-write*", [
      ...unreadable,
      ...SERVICE_SOCKETS,
      ...guarded.hidden.filter((path) => !exposed.includes(path)),
    ]),
    '(allow network-bind network-inbound (local ip "localhost:*"))',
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

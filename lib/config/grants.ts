/** One opening in the sandbox. `setting` is its key in the constitution's `[sandbox]` table. */
export type Grant =
  | { setting: "network" }
  | { setting: "ports" | "publish"; value: number }
  | { setting: "env" | "readable" | "writable" | "expose" | "domains" | "sockets"; value: string };

/** Every host that has a public address, through the proxy. */
export const PUBLIC_HOSTS = { setting: "domains", value: "*" } as const;

export const describeGrant = (grant: Grant): string =>
  grant.setting === "network"
    ? "sandbox.network = true"
    : `sandbox.${grant.setting} = [${JSON.stringify(grant.value)}]`;

export const areHosts = (grants: readonly Grant[]): boolean =>
  grants.length > 0 && grants.every(({ setting }) => setting === "domains");

export const granted = (grants: readonly Grant[] = [], setting: Grant["setting"]): string[] => [
  ...new Set(
    grants.flatMap((grant) =>
      grant.setting === setting && "value" in grant ? String(grant.value) : []
    ),
  ),
];

export const opensNetwork = (grants: readonly Grant[] = []): boolean =>
  grants.some(({ setting }) => setting === "network");

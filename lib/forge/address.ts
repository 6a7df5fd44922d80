import { invalid, isRecord, messageOf, parseJson, proxyChoice, TerraError } from "../base/mod.ts";

const KINDS = ["github", "gitea"] as const;
const PROBE_MS = 10_000;

export type Environment = Record<string, string | undefined>;

export interface ForgeAddress {
  kind: typeof KINDS[number];
  /** Where people open it, with no slash at the end. */
  web: string;
  api: string;
  owner: string;
  repo: string;
}

/** What a remote's address says. A folder names no host. */
function partsOf(remote: string): { web?: string; owner?: string; repo?: string } {
  const asUrl = remote.replace(/^(?:[^@/]+@)?([^:/]+):(?!\/\/)\/?/, "ssh://$1/");
  const url = URL.parse(asUrl);
  const folders = (url?.pathname ?? remote).replace(/(\.git)?\/*$/, "").split("/");
  const [owner, repo] = folders.splice(-2);
  if (!url?.hostname) return { owner, repo };
  if (/^https?:$/.test(url.protocol)) return { web: url.origin + folders.join("/"), owner, repo };
  return { web: `https://${url.hostname.replace(/^ssh\.(?=github\.com$)/, "")}`, owner, repo };
}

/** People give the address of the API as often as that of the site. */
function siteAt(address: string): string {
  const url = URL.parse(address);
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw invalid("TERRA_FORGE_URL must be the forge's address, such as https://git.example.com.");
  }
  url.hostname = url.hostname.replace(/^api\.(?=github\.com$|.+\.ghe\.com$)/, "");
  return url.origin + url.pathname.replace(/(\/api\/v[13])?\/*$/, "");
}

export const isGitHubsOwn = (web: string): boolean =>
  /^https:\/\/(github\.com|[\w-]+\.ghe\.com)$/.test(web);

function apiOf(kind: ForgeAddress["kind"], web: string): string {
  if (kind === "gitea") return `${web}/api/v1`;
  return isGitHubsOwn(web) ? web.replace("//", "//api.") : `${web}/api/v3`;
}

/** Asks with no token, since nothing is known of the host yet. */
async function kindAt(web: string): Promise<ForgeAddress["kind"]> {
  if (isGitHubsOwn(web)) return "github";
  const ask = (path: string) =>
    fetch(web + path, { signal: AbortSignal.timeout(PROBE_MS), ...proxyChoice(web) })
      .catch((error) => {
        throw new TerraError(
          `${web} cannot be reached (${
            messageOf(error)
          }). If the forge is elsewhere, set TERRA_FORGE_URL.`,
        );
      });
  const version = parseJson(await (await ask("/api/v1/version")).text());
  // One that is closed to visitors still points to its own description.
  const isGitea = isRecord(version) &&
    (typeof version.version === "string" || /signed in user|swagger/.test(JSON.stringify(version)));
  if (isGitea) return "gitea";
  const { headers } = await ask("/api/v3/meta");
  if (headers.has("x-github-request-id")) return "github";
  throw invalid(
    `${web} answers as neither GitHub, Gitea nor Forgejo. If it is one, set TERRA_FORGE to github or gitea, and TERRA_FORGE_URL to its address.`,
  );
}

export async function findForge(
  origin: string | undefined,
  env: Environment,
): Promise<ForgeAddress> {
  if (!origin) {
    throw invalid("This repository has no remote named origin. Add it: git remote add origin URL");
  }
  const named = KINDS.find((kind) => kind === env.TERRA_FORGE);
  if (env.TERRA_FORGE && !named) {
    throw invalid(
      `TERRA_FORGE is "${env.TERRA_FORGE}". Set it to github, or to gitea, which is also for Forgejo.`,
    );
  }
  const { owner, repo, ...remote } = partsOf(origin);
  const web = env.TERRA_FORGE_URL ? siteAt(env.TERRA_FORGE_URL) : remote.web;
  if (!web) throw invalid("origin is a folder, and names no forge. Set TERRA_FORGE_URL.");
  if (!owner || !repo) throw invalid("The address of origin must end in OWNER/REPOSITORY.");
  const kind = named ?? await kindAt(web);
  return { kind, web, api: apiOf(kind, web), owner, repo };
}

/** The number of an issue or a pull request, as a person typed it. */
export function forgeNumber(typed: string, flag: string): number {
  if (!/^#?[1-9]\d{0,9}$/.test(typed)) throw invalid(`${flag} takes a number, such as 12.`);
  return Number(typed.replace("#", ""));
}

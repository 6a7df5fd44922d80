import { join } from "node:path";
import { findProgram, hashOf, readText, trustedPath, writeAtomic } from "../base/mod.ts";
import { type Environment, type ForgeAddress, isGitHubsOwn } from "./address.ts";

const GITHUB_SHAPE = /^(gh[pousr]|github_pat)_/;
const GH_MS = 10_000;

/** A token, or else how to give one. */
export type Credential =
  | { token: string; source: string; onAccepted?(): void }
  | { token?: undefined; remedy: string };

export interface TokenPlaces {
  env: Environment;
  /** Terra's own folder, where it remembers the forge of each token. */
  home: string;
  workspace: string;
}

const siteOf = (address: string) =>
  URL.parse(address.includes("://") ? address : `https://${address}`)?.origin;

/**
 * A clone's origin can be any host. So a token that was exported with no address stays with the
 * first forge that accepted it.
 */
function ownToken(token: string, site: string, { env, home }: TokenPlaces): Credential {
  const record = join(home, "forges", hashOf(token).slice(0, 16));
  const byShape = GITHUB_SHAPE.test(token) && !isGitHubsOwn(site) ? "GitHub" : undefined;
  const known = readText(record);
  const owner = env.TERRA_FORGE_URL ? site : known ?? byShape ?? site;
  if (owner !== site) {
    return {
      remedy:
        `TERRA_FORGE_TOKEN belongs to ${owner}, so it was not sent. If it is for ${site} too, set TERRA_FORGE_URL to that.`,
    };
  }
  const onAccepted = () => writeAtomic(record, site);
  return { token, source: "TERRA_FORGE_TOKEN", onAccepted: known ? undefined : onAccepted };
}

async function tokenFromGh(site: string, { env, workspace }: TokenPlaces): Promise<string> {
  const gh = findProgram("gh", workspace);
  if (!gh) return "";
  // It would answer with these for whatever host it is asked about.
  const others = Object.entries(env).filter(([name]) => !/^(GH|GITHUB)_(\w+_)?TOKEN$/.test(name));
  const child = Bun.spawn([gh, "auth", "token", "--hostname", new URL(site).host], {
    env: { ...Object.fromEntries(others), PATH: trustedPath(workspace) },
    stdin: "ignore",
    stderr: "ignore",
    timeout: GH_MS,
  });
  const token = await child.stdout.text();
  return await child.exited === 0 ? token.trim() : "";
}

export async function findToken(address: ForgeAddress, places: TokenPlaces): Promise<Credential> {
  const { env } = places;
  const site = new URL(address.web).origin;
  const own = env.TERRA_FORGE_TOKEN?.trim();
  if (own) return ownToken(own, site, places);
  if (address.kind === "gitea") {
    return {
      remedy:
        `Make one at ${address.web}/user/settings/applications, to write issues and repositories and to read the user, and set TERRA_FORGE_TOKEN.`,
    };
  }
  const source = ["GH_TOKEN", "GITHUB_TOKEN"].find((name) => env[name]?.trim());
  const owner = siteOf(env.GITHUB_SERVER_URL || env.GH_HOST || "github.com");
  if (source && owner === site) return { token: `${env[source]}`.trim(), source };
  const token = await tokenFromGh(site, places);
  if (token) return { token, source: "gh auth token" };
  const withheld = source ? `${source} belongs to ${owner}, so it was not sent. ` : "";
  return { remedy: `${withheld}Set TERRA_FORGE_TOKEN, or run: gh auth login` };
}

import { type EventBus, invalid, type Masker, notify } from "../base/mod.ts";
import type { Git } from "../git/mod.ts";
import { maskerFor, type Repository } from "../repository/mod.ts";
import { findForge, type ForgeAddress } from "./address.ts";
import type { Forge } from "./forge.ts";
import { type ApiOptions, ForgeApi } from "./hosts/api.ts";
import { Gitea } from "./hosts/gitea.ts";
import { GitHub } from "./hosts/github.ts";
import { Origin } from "./origin.ts";
import { type Credential, findToken } from "./token.ts";

/** A repository's forge, and what it takes to work with it. */
export interface ForgeLink {
  forge: Forge;
  origin: Origin;
  git: Git;
  credential: Credential;
  /** Knows the token. All that goes to the forge, or comes from it, passes through this. */
  masker: Masker;
}

export interface LinkOptions {
  bus: EventBus;
  signal: AbortSignal;
}

export const forgeAt = (address: ForgeAddress, options: ApiOptions): Forge =>
  new (address.kind === "github" ? GitHub : Gitea)(new ForgeApi(address, options));

export async function linkToForge(
  repository: Repository,
  { bus, signal }: LinkOptions,
): Promise<ForgeLink> {
  const project = await repository.look();
  const { git, places } = project;
  const { env } = process;
  const address = await findForge(git.ask(["remote", "get-url", "origin"])?.trim(), env);
  const credential = await findToken(address, {
    env,
    home: places.terraHome,
    workspace: places.workspace,
  });
  const masker = maskerFor(repository, project);
  masker.add(credential.token);
  const say = (text: string) => notify(bus, "warn", text);
  return {
    forge: forgeAt(address, { credential, signal, say }),
    origin: new Origin(git, { web: address.web, token: credential.token, masker }),
    git,
    credential,
    masker,
  };
}

export function requireToken({ credential, forge }: ForgeLink): void {
  if (credential.token === undefined) {
    throw invalid(`There is no token for ${forge.address.web}. ${credential.remedy}`);
  }
}

/** The repository, with the token among the secrets that its sessions mask. */
export const maskingToken = (
  repository: Repository,
  { credential: { token } }: ForgeLink,
): Repository =>
  token
    ? repository.withOptions({ secrets: [...repository.options.secrets ?? [], token] })
    : repository;

import type {
  OAuthClientProvider,
  OAuthDiscoveryState,
  StoredOAuthClientInformation,
  StoredOAuthTokens,
} from "@modelcontextprotocol/client";
import { rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { checked, hashOf, type Masker, parseJson, readText, writeAtomic } from "../../base/mod.ts";
import type { McpSettings } from "../../config/mod.ts";

const stored = z.object({
  version: z.literal(1, "this Terra reads only version 1. Upgrade Terra"),
  redirectUrl: z.string(),
  client: z.custom<StoredOAuthClientInformation>().optional(),
  tokens: z.custom<StoredOAuthTokens>().optional(),
  discovery: z.custom<OAuthDiscoveryState>().optional(),
});

type Stored = z.infer<typeof stored>;

/** Named by the URL, so that a token never follows a name to another server. */
const signInFile = (terraHome: string, url: string): string =>
  join(terraHome, "mcp", `sign-in-${hashOf(url).slice(0, 16)}.json`);

export const signOut = (terraHome: string, url: string): void =>
  rmSync(signInFile(terraHome, url), { force: true });

/**
 * What the MCP client's OAuth flow keeps for one server. Nothing is written until there are tokens.
 */
export class SignIn implements OAuthClientProvider {
  /** Where the user must go, once the flow has asked for that. */
  authorizationUrl: URL | undefined;
  readonly #state = crypto.randomUUID();
  #verifier = "";

  private constructor(
    private readonly file: string,
    private readonly masker: Masker,
    private kept: Stored,
    private readonly isNew: boolean,
  ) {}

  /** The user's earlier sign-in, if there is one. */
  static open(terraHome: string, url: string, masker: Masker): SignIn | undefined {
    const file = signInFile(terraHome, url);
    const kept = SignIn.#read(file);
    return kept && new SignIn(file, masker, kept, false);
  }

  static begin(
    terraHome: string,
    { url = "", client_id }: McpSettings,
    masker: Masker,
    redirectUrl: string,
  ): SignIn {
    const client = client_id ? { client_id } : undefined;
    return new SignIn(
      signInFile(terraHome, url),
      masker,
      { version: 1, redirectUrl, client },
      true,
    );
  }

  static #read(file: string): Stored | undefined {
    const text = readText(file);
    return text === undefined ? undefined : checked(stored, parseJson(text), file);
  }

  get redirectUrl(): string {
    return this.kept.redirectUrl;
  }

  get clientMetadata() {
    return {
      client_name: "Terra",
      application_type: "native",
      redirect_uris: [this.redirectUrl],
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
      token_endpoint_auth_method: "none",
    };
  }

  state = () => this.#state;
  codeVerifier = () => this.#verifier;
  saveCodeVerifier = (verifier: string) => void (this.#verifier = verifier);
  redirectToAuthorization = (url: URL) => void (this.authorizationUrl = url);
  clientInformation = () => this.kept.client;
  saveClientInformation = (client: StoredOAuthClientInformation) =>
    void (this.kept.client = client);
  discoveryState = () => this.kept.discovery;
  saveDiscoveryState = (discovery: OAuthDiscoveryState) => void (this.kept.discovery = discovery);

  /** Read each time, since another Terra may have used up the refresh token. */
  tokens(): StoredOAuthTokens | undefined {
    const { tokens } = this.isNew ? this.kept : SignIn.#read(this.file) ?? {};
    for (const token of [tokens?.access_token, tokens?.refresh_token, tokens?.id_token]) {
      this.masker.add(token);
    }
    return tokens;
  }

  saveTokens(tokens: StoredOAuthTokens): void {
    this.kept = { ...this.kept, tokens };
    writeAtomic(this.file, JSON.stringify(this.kept));
  }
}

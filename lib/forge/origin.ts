import { clip, type Masker, TerraError } from "../base/mod.ts";
import type { Git } from "../git/mod.ts";

const TRANSFER_MS = 600_000;
const TOKEN_VARIABLE = "TERRA_FORGE_TOKEN";
const HELPER = `!f() { echo username=x-access-token; echo "password=$${TOKEN_VARIABLE}"; }; f`;
export const OWN_BRANCHES = "terra/";

/** The remote named `origin`, as git reaches it. */
export class Origin {
  constructor(
    private readonly git: Git,
    private readonly access: { web: string; token: string | undefined; masker: Masker },
  ) {}

  /** Where the branch was at the last fetch. */
  known(branch: string): string | undefined {
    return this.git.commitOf(`refs/remotes/origin/${branch}`);
  }

  /** The branch's tip, or `undefined` if origin has no such branch. */
  async fetch(branch: string): Promise<string | undefined> {
    const refspec = `+refs/heads/${branch}:refs/remotes/origin/${branch}`;
    const quietly = [
      "--quiet",
      "--no-tags",
      "--no-recurse-submodules",
      "--no-write-fetch-head",
      "--no-auto-gc",
    ];
    const { code, stderr } = await this.#run(["fetch", ...quietly, "origin", refspec]);
    if (code === 0) return this.known(branch);
    if (/couldn't find remote ref/.test(stderr)) return undefined;
    throw new TerraError(`${branch} could not be fetched from origin: ${this.#said(stderr)}`);
  }

  /** The branches that some Terra has pushed. */
  async ownBranches(): Promise<string[]> {
    const { code, stdout, stderr } = await this.#run([
      "ls-remote",
      "origin",
      `refs/heads/${OWN_BRANCHES}*`,
    ]);
    if (code !== 0) throw new TerraError(`origin cannot be read: ${this.#said(stderr)}`);
    return stdout.toString().match(/(?<=\trefs\/heads\/).+/g) ?? [];
  }

  /** Never by force, so it can only add to what is there. */
  async push(commit: string, branch: string): Promise<void> {
    if (!branch.startsWith(OWN_BRANCHES)) {
      throw new TerraError(`Terra pushes only ${OWN_BRANCHES}*, and not ${branch}.`);
    }
    const alone = ["--quiet", "--no-follow-tags", "--no-verify", "--recurse-submodules=no"];
    const { code, stderr } = await this.#run([
      "push",
      ...alone,
      "origin",
      `${commit}:refs/heads/${branch}`,
    ]);
    if (code === 0) return;
    const remedy = /protected|rule violation/i.test(stderr)
      ? `Let the token's account push to ${OWN_BRANCHES}* in the repository's branch protection.`
      : "Check that the token may write the repository's contents.";
    throw new TerraError(
      `origin refused ${branch}: ${
        this.#said(stderr)
      } ${remedy} The work stays on the local branch.`,
    );
  }

  #said(stderr: string): string {
    const words = this.access.masker.mask(stderr).replace(
      /^hint:.*|^(remote|fatal|error): */gm,
      "",
    );
    // Lines that no mark ends would run together.
    return clip(words.trim().replace(/(?<=\w)\s*\n/g, "; "), 400).replace(/\.?$/, ".");
  }

  /** git asks a helper only for the host that it is set for, also after a redirect. */
  #run(args: string[]) {
    const { web, token } = this.access;
    const setting = `credential.${new URL(web).origin}.helper`;
    // The empty one puts the user's own helpers aside, which would store the token.
    const helpers = token ? ["-c", `${setting}=`, "-c", `${setting}=${HELPER}`] : [];
    const env = { [TOKEN_VARIABLE]: token, GIT_TERMINAL_PROMPT: "0", LC_ALL: "C" };
    return this.git.run([...helpers, ...args], { asUser: true, env, timeout: TRANSFER_MS });
  }
}

import { TerraError } from "../../lib/base/mod.ts";
import {
  checkedOutPull,
  forgeNumber,
  type LinkOptions,
  linkToForge,
  maskingToken,
  reportOnPull,
} from "../../lib/forge/mod.ts";
import type { Repository } from "../../lib/repository/mod.ts";
import type { Verified, VerifyOptions } from "../../lib/verify/mod.ts";
import { printError } from "../cli/io.ts";

export interface PullUnderTest {
  /** It masks the token. */
  repository: Repository;
  options: Pick<VerifyOptions, "base" | "allowTestChanges">;
  /** Whether the pull request now has the verdict, or was not expected to get it. */
  report(verified: Verified): Promise<boolean>;
}

export async function pullUnderTest(
  repository: Repository,
  pr: string,
  options: LinkOptions,
): Promise<PullUnderTest> {
  const number = forgeNumber(pr, "--pr");
  const link = await linkToForge(repository, options);
  const checkedOut = await checkedOutPull(link, number, options.bus);
  const { pull, base, approver } = checkedOut;
  return {
    repository: maskingToken(repository, link),
    options: { base, ...approver ? { allowTestChanges: ["*"] } : {} },
    async report(verified) {
      try {
        await reportOnPull(link, checkedOut, verified);
        return true;
      } catch (error) {
        if (!(error instanceof TerraError)) throw error;
        // A workflow may not write for a fork. Its own result then tells the verdict.
        const isExpected = pull.fromFork && Boolean(process.env.GITHUB_ACTIONS);
        printError(
          `The verdict is not on #${number}. ${
            isExpected ? "It comes from a fork." : error.message
          }`,
        );
        return isExpected;
      }
    },
  };
}

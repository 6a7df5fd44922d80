import { EXIT_CODES, invalid, plain } from "../../lib/base/mod.ts";
import { isPass } from "../../lib/log/mod.ts";
import { markdownOf, summaryOfProof, textOfProof, verificationOf } from "../../lib/proof/mod.ts";
import { Repository } from "../../lib/repository/mod.ts";
import { verifyChange } from "../../lib/verify/mod.ts";
import { type CommonFlags, terraOptions } from "../cli/flags.ts";
import { onExit, print, printError, printJson } from "../cli/io.ts";
import { adviceOn, type ProofFlags, proofOptions } from "../cli/proof_flags.ts";
import { interruption } from "../cli/signals.ts";
import { progressScreen } from "../render/progress.ts";
import { renderer } from "../render/renderer.ts";

const OUTPUT_LINES = 40;

interface VerifyFlags extends CommonFlags, ProofFlags {
  base?: string;
  markdown?: boolean;
}

export async function verify(flags: VerifyFlags): Promise<number> {
  if (flags.asJson && flags.markdown) throw invalid("Choose --as-json or --markdown.");
  const signal = interruption();
  const screen = progressScreen(process.stderr, false);
  const options = {
    ...proofOptions(flags),
    base: flags.base,
    bus: renderer(screen),
    signal,
    onStart: onExit,
    async openReviewer() {
      const { Terra } = await import("../../lib/session/mod.ts");
      return new Terra(terraOptions(flags)).openSession({
        bus: renderer(screen),
        withoutPlugins: true,
      });
    },
  };
  const verified = await verifyChange(new Repository(terraOptions(flags)), options).catch((error) =>
    signal.aborted ? undefined : Promise.reject(error)
  );
  screen.endLine();
  if (!verified) return EXIT_CODES.interrupted;
  const { proof, base, accepted } = verified;
  const status = accepted ? "done" : "unverified";
  const output = isPass(proof.verdict) ? "" : plain(proof.output).trim();
  if (output) screen.line(output.split("\n").slice(-OUTPUT_LINES).join("\n"));
  if (flags.asJson) {
    printJson({
      status,
      changed: proof.changed,
      verification: verificationOf(proof),
    });
  } else {print(
      flags.markdown
        ? markdownOf(proof, `${base.name} (${base.commit.slice(0, 12)})`)
        : textOfProof(proof),
    );}
  if (accepted) return EXIT_CODES.done;
  const said = flags.asJson ? [summaryOfProof(proof)] : [];
  const advice = [...said, adviceOn(verificationOf(proof), flags)].filter(
    Boolean,
  ).join(" ");
  if (advice) printError(advice);
  return EXIT_CODES.unverified;
}

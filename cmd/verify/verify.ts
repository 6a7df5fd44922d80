import { relative } from "node:path";
import { EXIT_CODES, invalid, plain } from "../../lib/base/mod.ts";
import { Git } from "../../lib/git/mod.ts";
import { isPass } from "../../lib/log/mod.ts";
import { markdownOf, summaryOfProof, textOfProof, verificationOf } from "../../lib/proof/mod.ts";
import { Repository } from "../../lib/repository/mod.ts";
import { verifyChange } from "../../lib/verify/mod.ts";
import { type CommonFlags, terraOptions } from "../cli/flags.ts";
import { onExit, print, printError, printJson, write } from "../cli/io.ts";
import { adviceOn, type ProofFlags, proofOptions } from "../cli/proof_flags.ts";
import { interruption, starting } from "../cli/signals.ts";
import { progressScreen } from "../render/progress.ts";
import { renderer } from "../render/renderer.ts";
import { workflowCommands } from "./annotations.ts";

const OUTPUT_LINES = 40;

interface VerifyFlags extends CommonFlags, ProofFlags {
  base?: string;
  markdown?: boolean;
  pr?: string;
  annotations?: boolean;
}

export async function verify(flags: VerifyFlags): Promise<number> {
  if (flags.asJson && flags.markdown) throw invalid("Choose --as-json or --markdown.");
  if (flags.pr && flags.base) throw invalid("A pull request has its own base. Leave out --base.");
  const signal = interruption();
  const screen = progressScreen(process.stderr, false);
  const bus = renderer(screen);
  const asked = proofOptions(flags);
  const here = new Repository(terraOptions(flags));
  const pull = flags.pr === undefined ? undefined : await starting(
    signal,
    (await import("./pull.ts")).pullUnderTest(here, flags.pr, { bus, signal }),
  );
  const repository = pull?.repository ?? here;
  const options = {
    ...asked,
    base: flags.base,
    ...pull?.options,
    bus,
    signal,
    onStart: onExit,
    async openReviewer() {
      const { Terra } = await import("../../lib/session/mod.ts");
      return new Terra(repository.options).openSession({
        bus: renderer(screen),
        withoutPlugins: true,
      });
    },
  };
  const verified = await verifyChange(repository, options).catch((error) =>
    signal.aborted ? undefined : Promise.reject(error)
  );
  screen.endLine();
  if (!verified) return EXIT_CODES.interrupted;
  const { proof, base, accepted } = verified;
  const status = accepted ? "done" : "unverified";
  // Changed expectations explain the old tests' failures better than their stack traces do.
  const isExplained = isPass(proof.verdict) || proof.expectations.length > 0;
  // What the sandbox stopped has been shown with the run.
  const output = isExplained ? "" : plain(proof.output).replace(/^\[Sandbox: .*\]$/gm, "").trim();
  if (output) screen.line(output.split("\n").slice(-OUTPUT_LINES).join("\n"));
  if (flags.asJson) {
    printJson({
      status,
      changed: proof.changed,
      verification: verificationOf(proof),
    });
  } else if (flags.markdown) {
    print(markdownOf(proof, `${base.name} (${base.commit.slice(0, 12)})`));
  } else {
    print(textOfProof(proof));
  }
  if (flags.annotations) {
    const { top, workspace } = new Git(repository.places.workspace);
    const commands = workflowCommands(proof, accepted, relative(top ?? workspace, workspace));
    write(process.stderr, `${plain(commands.join("\n"))}\n`);
  }
  const reported = await pull?.report(verified) ?? true;
  if (accepted) return reported ? EXIT_CODES.done : EXIT_CODES.failed;
  const said = flags.asJson ? [summaryOfProof(proof)] : [];
  const advice = [...said, adviceOn(verificationOf(proof), flags)].filter(
    Boolean,
  ).join(" ");
  if (advice) printError(advice);
  return EXIT_CODES.unverified;
}

import { plain } from "../../lib/base/mod.ts";
import { areHosts, describeGrant } from "../../lib/config/mod.ts";
import type { Answer, ApprovalRequest, Approver } from "../../lib/executor/mod.ts";
import { yesOrNo } from "../../lib/session/mod.ts";
import { diffLines } from "../render/changes.ts";
import { numberedDiff } from "../render/diff.ts";
import type { Console } from "./input.ts";

const LONGEST_DIFF = 200;

function parseAnswer(
  text: string,
  { standing, grants }: Pick<ApprovalRequest, "standing" | "grants">,
): Answer | undefined {
  const word = text.trim().toLowerCase();
  if (/^(a|always|s|session)$/.test(word) && standing.length + grants.length > 0) {
    return { kind: "always" };
  }
  if (/^(p|project)$/.test(word) && grants.length > 0) return { kind: "project" };
  if (/^(e|everywhere)$/.test(word) && areHosts(grants)) return { kind: "everywhere" };
  return yesOrNo(text);
}

export const consoleApprover = (console: Console): Approver => async (request, signal) => {
  const { agent, tool, subject, reasons, diff, standing, grants } = request;
  const { style } = console.screen;
  const choices = [
    grants.length > 0 ? "[y] once" : "[y]es",
    "[n]o, or n REASON",
    standing.length > 0
      ? `[a]lways for ${standing.map((name) => name.replace(/^\w+:/, "")).join(", ")}`
      : grants.length > 0 && "[s] this session",
    grants.length > 0 && `[p] this project: ${grants.map(describeGrant).join(", ")}`,
    areHosts(grants) && "[e] every project",
  ].filter(Boolean);
  // The whole subject is shown, however long: what is cut off cannot be approved.
  console.screen.line([
    style.bold(plain(`? ${agent === "main" ? "" : `[${agent}] `}${tool} ${subject}`)),
    ...(console.screen.onTerminal
      ? numberedDiff(diff ?? "", style, { columns: console.screen.columns - 2, most: LONGEST_DIFF })
      : diffLines(diff ?? "", style, LONGEST_DIFF)).map((line) => `  ${line}`),
    ...reasons.map((reason) => `  ${style.yellow(plain(reason))}`),
    `  ${
      plain(choices.join(choices.join("  ").length + 2 < console.screen.columns ? "  " : "\n  "))
    }`,
  ].join("\n"));
  const text = await console.ask("allow? ", {
    fits: (line) => Boolean(parseAnswer(line, request)),
    signal,
  });
  return parseAnswer(text ?? "", request) ?? { kind: "nobody" };
};

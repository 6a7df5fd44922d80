import type { PermissionOption } from "@agentclientprotocol/sdk";
import { areHosts, describeGrant } from "../../lib/config/mod.ts";
import type { Answer, ApprovalRequest } from "../../lib/executor/mod.ts";

export type Choice = PermissionOption & { optionId: Exclude<Answer["kind"], "nobody"> };

export const YES: Choice = { optionId: "yes", kind: "allow_once", name: "Yes" };
export const NO: Choice = { optionId: "no", kind: "reject_once", name: "No" };

/** The same answers as in chat. */
export function choicesFor({ standing, grants }: ApprovalRequest): Choice[] {
  const lasting = (optionId: Choice["optionId"], name: string): Choice => ({
    optionId,
    kind: "allow_always",
    name,
  });
  const granted = grants.map(describeGrant).join(", ");
  const covered = standing.map((name) => name.replace(/^\w+:/, "")).join(", ") || granted;
  return [
    YES,
    ...covered ? [lasting("always", `For this session: ${covered}`)] : [],
    ...granted ? [lasting("project", `For this project: ${granted}`)] : [],
    ...areHosts(grants) ? [lasting("everywhere", "For every project")] : [],
    NO,
  ];
}

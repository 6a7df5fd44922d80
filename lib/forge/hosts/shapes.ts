// What both forges answer alike, and how it reads in Terra's own terms.
import * as z from "zod";
import type { CommitStatus, ForgeComment, Issue, Pull, PullReview } from "../forge.ts";

export const optionalText = z.string().nullish().transform((text) => text ?? "");
export const instant = z.string().transform((text) => Date.parse(text)).pipe(z.number());
/** A deleted account is nobody. */
export const account = z.object({ login: optionalText }).nullish().transform((user) =>
  user?.login ?? ""
);

export const issueShape = z.object({
  number: z.number(),
  html_url: z.string(),
  title: z.string(),
  body: optionalText,
  user: account,
  labels: z.array(
    z.union([z.string(), z.object({ name: z.string() }).transform(({ name }) => name)]),
  ),
  state: z.string(),
  pull_request: z.unknown().optional(),
  updated_at: instant,
}).transform((issue): Issue => ({
  number: issue.number,
  url: issue.html_url,
  title: issue.title,
  body: issue.body,
  author: issue.user,
  labels: issue.labels,
  open: issue.state === "open",
  isPull: Boolean(issue.pull_request),
  updatedAt: issue.updated_at,
}));

export const commentShape = z.object({
  id: z.number(),
  html_url: z.string(),
  user: account,
  body: optionalText,
}).transform(({ id, html_url, user, body }): ForgeComment => ({
  id,
  url: html_url,
  author: user,
  body,
}));

/** Where there are no drafts, the title says so. */
export const DRAFT_TITLE = "WIP: ";

const side = z.object({
  ref: z.string(),
  sha: z.string(),
  repo: z.object({ id: z.number() }).nullish(),
});

export const pullShape = z.object({
  number: z.number(),
  html_url: z.string(),
  title: z.string(),
  body: optionalText,
  user: account,
  state: z.string(),
  merged_at: z.string().nullish(),
  draft: z.boolean().optional(),
  head: side,
  base: side,
  updated_at: instant,
}).transform((pull): Pull => {
  const ended = pull.merged_at ? "merged" : "closed";
  const saysDraft = pull.title.startsWith(DRAFT_TITLE);
  return {
    number: pull.number,
    url: pull.html_url,
    title: pull.title.slice(saysDraft ? DRAFT_TITLE.length : 0),
    body: pull.body,
    author: pull.user,
    state: pull.state === "open" ? "open" : ended,
    draft: pull.draft || saysDraft,
    branch: pull.head.ref,
    head: pull.head.sha,
    fromFork: pull.head.repo?.id !== pull.base.repo?.id,
    base: pull.base.ref,
    updatedAt: pull.updated_at,
  };
});

const VERDICTS: Record<string, PullReview["verdict"]> = {
  APPROVED: "approved",
  CHANGES_REQUESTED: "changes",
  REQUEST_CHANGES: "changes",
  COMMENTED: "comment",
  COMMENT: "comment",
};

export const reviewShape = z.object({
  id: z.number(),
  user: account,
  state: z.string(),
  dismissed: z.boolean().optional(),
  body: optionalText,
  commit_id: optionalText,
  comments_count: z.number().optional(),
}).transform(({ id, user, state, dismissed, body, commit_id, comments_count }): PullReview[] => {
  const verdict = VERDICTS[state];
  if (!verdict || dismissed) return [];
  const mayHoldReplies = Boolean(comments_count);
  return [{ id, author: user, verdict, body, commit: commit_id, mayHoldReplies }];
});

export function statusState(state: string): CommitStatus["state"] {
  if (["failure", "error", "timed_out"].includes(state)) return "failure";
  return ["success", "warning", "neutral", "skipped"].includes(state) ? "success" : "pending";
}

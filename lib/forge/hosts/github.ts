import * as z from "zod";
import { messageOf } from "../../base/mod.ts";
import type { CommitStatus, Forge, Issue, LineComment, Pull, PullText } from "../forge.ts";
import { absentOn } from "./api.ts";
import { CommonForge, type IssueEvent } from "./common.ts";
import { account, DRAFT_TITLE, instant, optionalText, pullShape, statusState } from "./shapes.ts";

/** REST says neither when an issue was edited, nor makes a draft of a pull request. */
export const GITHUB_QUERIES = {
  edited:
    "query($owner: String!, $repo: String!, $number: Int!) { repository(owner: $owner, name: $repo) { issue(number: $number) { lastEditedAt } } }",
  draft:
    "mutation($id: ID!) { convertPullRequestToDraft(input: {pullRequestId: $id}) { clientMutationId } }",
  ready:
    "mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId } }",
};

const gitHubEvent = z.object({
  event: z.string(),
  actor: account,
  created_at: instant,
  label: z.object({ name: optionalText }).optional(),
}).transform(({ event, actor, created_at, label }): IssueEvent => ({
  by: actor,
  at: created_at,
  labelAdded: event === "labeled" ? label?.name : undefined,
  renamed: event === "renamed",
}));

const gitHubLineComment = z.object({
  id: z.number(),
  user: account,
  path: z.string(),
  line: z.number().nullish(),
  original_line: z.number().nullish(),
  diff_hunk: optionalText,
  body: optionalText,
}).transform(({ id, user, path, line, original_line, diff_hunk, body }): LineComment => (
  { id, author: user, path, line: line ?? original_line ?? undefined, hunk: diff_hunk, body }
));

const gitHubStatus = z.object({
  context: z.string(),
  state: z.string(),
  description: optionalText,
  target_url: optionalText,
}).transform(({ context, state, description, target_url }): CommitStatus => (
  { name: context, state: statusState(state), description, url: target_url }
));

const checkRun = z.object({
  name: z.string(),
  conclusion: optionalText,
  html_url: optionalText,
  output: z.object({ title: optionalText, summary: optionalText }),
}).transform(({ name, conclusion, html_url, output }): CommitStatus => ({
  name,
  state: statusState(conclusion),
  description: `${output.title}\n${output.summary}`.trim(),
  url: html_url,
}));

/** Some plans have no drafts in a private repository. */
const lacksDrafts = (error: unknown) => /draft.* not supported/i.test(messageOf(error));

export class GitHub extends CommonForge implements Forge {
  protected events(issue_number: number): Promise<IssueEvent[]> {
    return this.api.list("GET ~/issues/{issue_number}/events", gitHubEvent, { issue_number });
  }

  async editedSince({ number }: Issue, time: number): Promise<boolean> {
    const { owner, repo } = this.address;
    const shape = z.object({
      repository: z.object({ issue: z.object({ lastEditedAt: instant.nullable() }) }),
    });
    const { repository } = await this.api.graphql(GITHUB_QUERIES.edited, shape, {
      owner,
      repo,
      number,
    });
    // Times are whole seconds, so an edit in the label's own second may have come after it.
    return (repository.issue.lastEditedAt ?? 0) >= time;
  }

  async pullFrom(branch: string): Promise<Pull | undefined> {
    const head = `${this.address.owner}:${branch}`;
    const pulls = await this.api.list("GET ~/pulls", pullShape, { state: "all", head });
    return pulls.find(({ state }) => state === "open") ?? pulls[0];
  }

  async createPull(head: string, base: string, text: PullText): Promise<Pull> {
    const create = (fields: PullText) =>
      this.api.call("POST ~/pulls", pullShape, { head, base, ...fields });
    try {
      return await create(text);
    } catch (error) {
      if (!lacksDrafts(error)) throw error;
      return await create({ ...text, title: DRAFT_TITLE + text.title, draft: false });
    }
  }

  async updatePull({ number }: Pull, { title, body, draft }: PullText): Promise<void> {
    const shape = z.object({ node_id: z.string(), draft: z.boolean().default(false) });
    const patch = (fields: Partial<PullText>) =>
      this.api.call("PATCH ~/pulls/{pull_number}", shape, { pull_number: number, ...fields });
    const now = await patch({ title, body });
    if (now.draft === draft) return;
    try {
      await this.api.graphql(GITHUB_QUERIES[draft ? "draft" : "ready"], z.unknown(), {
        id: now.node_id,
      });
    } catch (error) {
      if (!lacksDrafts(error)) throw error;
      await patch({ title: DRAFT_TITLE + title });
    }
  }

  lineComments(pull_number: number, review_id: number): Promise<LineComment[]> {
    const route = "GET ~/pulls/{pull_number}/reviews/{review_id}/comments";
    return this.api.list(route, gitHubLineComment, { pull_number, review_id });
  }

  /** Actions report as check runs, which not every token may read. */
  async statuses(ref: string): Promise<CommitStatus[]> {
    const statuses = await this.api.list(
      "GET ~/commits/{ref}/status",
      gitHubStatus,
      { ref },
      "statuses",
    );
    const runs = await this.api.list(
      "GET ~/commits/{ref}/check-runs",
      checkRun,
      { ref },
      "check_runs",
    )
      .catch(absentOn(403));
    return [...statuses, ...runs ?? []];
  }
}

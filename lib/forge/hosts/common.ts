import * as z from "zod";
import { clip } from "../../base/mod.ts";
import type { ForgeAddress } from "../address.ts";
import type { CommitStatus, ForgeComment, Issue, Labelling, Pull, PullReview } from "../forge.ts";
import { absentOn, type ForgeApi } from "./api.ts";
import { account, commentShape, issueShape, pullShape, reviewShape } from "./shapes.ts";

/** GitHub cuts nothing, and refuses a longer one. */
const LONGEST_DESCRIPTION = 140;
const WRITING = ["write", "maintain", "admin", "owner"];

/** What happened to an issue, in order. */
export interface IssueEvent {
  by: string;
  at: number;
  labelAdded?: string;
  renamed: boolean;
}

/** Both forges match a label's name in any case. */
export const sameLabel = (one: string, other: string | undefined): boolean =>
  one.toLowerCase() === other?.toLowerCase();

/** The calls in which Gitea follows GitHub. */
export abstract class CommonForge {
  readonly address: ForgeAddress;

  constructor(protected readonly api: ForgeApi) {
    this.address = api.address;
  }

  get time(): number {
    return this.api.time;
  }

  protected abstract events(number: number): Promise<IssueEvent[]>;

  async defaultBranch(): Promise<string> {
    return (await this.api.call("GET ~", z.object({ default_branch: z.string() }))).default_branch;
  }

  self(): Promise<string | undefined> {
    return this.api.call("GET /user", account).catch(absentOn(403, 404));
  }

  async isWriter(username: string): Promise<boolean> {
    if (!username) return false;
    const route = "GET ~/collaborators/{username}/permission";
    const shape = z.object({ permission: z.string() });
    const answer = await this.api.call(route, shape, { username }).catch(absentOn(404));
    return WRITING.includes(answer?.permission ?? "");
  }

  issue(issue_number: number): Promise<Issue> {
    return this.api.call("GET ~/issues/{issue_number}", issueShape, { issue_number });
  }

  async openIssues(label: string): Promise<Issue[]> {
    const only = this.address.kind === "gitea" ? { type: "issues" } : {};
    const issues = await this.api.list("GET ~/issues", issueShape, {
      state: "open",
      labels: label,
      ...only,
    });
    // For a label that it does not know, Gitea gives every issue.
    const labelled = issues.filter(({ isPull, labels }) =>
      !isPull && labels.some((name) => sameLabel(label, name))
    );
    return labelled.sort((one, other) => one.number - other.number);
  }

  async labelling(number: number, label: string): Promise<Labelling | undefined> {
    const events = await this.events(number);
    const index = events.findLastIndex(({ labelAdded }) => sameLabel(label, labelAdded));
    const event = events[index];
    const renamedSince = events.slice(index).some(({ renamed }) => renamed);
    return event && { by: event.by, at: event.at, renamedSince };
  }

  comments(issue_number: number): Promise<ForgeComment[]> {
    return this.api.list("GET ~/issues/{issue_number}/comments", commentShape, { issue_number });
  }

  addComment(issue_number: number, body: string): Promise<ForgeComment> {
    return this.api.call("POST ~/issues/{issue_number}/comments", commentShape, {
      issue_number,
      body,
    });
  }

  async editComment(comment_id: number, body: string): Promise<void> {
    await this.api.call("PATCH ~/issues/comments/{comment_id}", z.unknown(), { comment_id, body });
  }

  pull(pull_number: number): Promise<Pull> {
    return this.api.call("GET ~/pulls/{pull_number}", pullShape, { pull_number });
  }

  async openPulls(): Promise<Pull[]> {
    const pulls = await this.api.list("GET ~/pulls", pullShape, { state: "open" });
    return pulls.sort((one, other) => one.number - other.number);
  }

  async reviews(pull_number: number): Promise<PullReview[]> {
    return (await this.api.list("GET ~/pulls/{pull_number}/reviews", reviewShape, { pull_number }))
      .flat();
  }

  async setStatus(sha: string, { name, state, description, url }: CommitStatus): Promise<void> {
    await this.api.call("POST ~/statuses/{sha}", z.unknown(), {
      sha,
      context: name,
      state,
      // GitHub takes no character of four bytes here.
      description: clip(description.replace(/[\u{10000}-\u{10ffff}]/gu, "?"), LONGEST_DESCRIPTION),
      target_url: url,
    });
  }
}

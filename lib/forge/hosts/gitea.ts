import * as z from "zod";
import type {
  CommitStatus,
  Forge,
  Issue,
  LineComment,
  Pull,
  PullReview,
  PullText,
} from "../forge.ts";
import { absentOn, ForgeError } from "./api.ts";
import { CommonForge, type IssueEvent } from "./common.ts";
import {
  account,
  DRAFT_TITLE,
  instant,
  optionalText,
  pullShape,
  reviewShape,
  statusState,
} from "./shapes.ts";

const giteaEvent = z.object({
  type: z.string(),
  user: account,
  body: optionalText,
  created_at: instant,
  label: z.object({ name: z.string() }).nullish(),
}).transform(({ type, user, body, created_at, label }): IssueEvent => ({
  by: user,
  at: created_at,
  // The body is empty when the label was taken off.
  labelAdded: type === "label" && body === "1" ? label?.name : undefined,
  renamed: type === "change_title",
}));

const giteaLineComment = z.object({
  id: z.number(),
  user: account,
  path: z.string(),
  position: z.number(),
  original_position: z.number(),
  diff_hunk: optionalText,
  body: optionalText,
}).transform(({ id, user, path, position, original_position, diff_hunk, body }): LineComment => (
  {
    id,
    author: user,
    path,
    line: position || original_position || undefined,
    hunk: diff_hunk,
    body,
  }
));

const giteaStatus = z.object({
  id: z.number(),
  context: z.string(),
  status: z.string(),
  description: optionalText,
  target_url: optionalText,
}).transform(({ id, context, status, description, target_url }) => (
  { id, status: { name: context, state: statusState(status), description, url: target_url } }
));

/** Each version of an edited text, with its time in a line of HTML. */
const versions = z.object({ results: z.array(z.object({ name: z.string() })).nullable() });

const titled = ({ title, body, draft }: PullText) => ({
  title: draft ? DRAFT_TITLE + title : title,
  body,
});

/** Forgejo has the same API. */
export class Gitea extends CommonForge implements Forge {
  /** Asked for no page, it gives them all. Asked for one, it does not say that more follow. */
  protected async events(index: number): Promise<IssueEvent[]> {
    const shape = z.array(giteaEvent).nullable();
    return await this.api.call("GET ~/issues/{index}/timeline", shape, { index }) ?? [];
  }

  /** Only a repository's administrator may ask what others may do. */
  override async isWriter(login: string): Promise<boolean> {
    const answer = await super.isWriter(login).catch(absentOn(403));
    if (answer !== undefined) return answer;
    const { owner, repo } = this.address;
    // In a person's repository the assignees are the writers. A team of readers can be assigned too.
    const assignees = await this.api.call("GET ~/assignees", z.array(account));
    if (!assignees.includes(login)) return false;
    if (assignees.some((name) => name.toLowerCase() === owner.toLowerCase())) return true;
    throw new ForgeError(
      `Gitea tells only an administrator of ${owner}/${repo} who may write to it. Make the token's account one.`,
      403,
    );
  }

  /** The API has no history of edits. The site has, but shows it to no token. */
  async editedSince({ number, updatedAt }: Issue, time: number): Promise<boolean> {
    const page = await this.api.visit(`/issues/${number}/content-history/list?comment_id=0`);
    const history = versions.safeParse(page).data;
    if (!history) return updatedAt > time;
    const times = (history.results ?? []).map(({ name }) =>
      Date.parse([...name.matchAll(/ datetime="([^"]+)"/g)].at(-1)?.[1] ?? "")
    );
    // Times are whole seconds. One that cannot be read is not known to be earlier.
    return !times.every((edited) => edited < time);
  }

  async pullFrom(branch: string, base: string): Promise<Pull | undefined> {
    const first = await this.api.call("GET ~/pulls/{base}/{+branch}", pullShape, { base, branch })
      .catch(absentOn(404));
    if (first?.state === "open") return first;
    const open = await this.openPulls();
    return open.find((pull) => pull.branch === branch && !pull.fromFork) ?? first;
  }

  createPull(head: string, base: string, text: PullText): Promise<Pull> {
    return this.api.call("POST ~/pulls", pullShape, { head, base, ...titled(text) });
  }

  async updatePull({ number }: Pull, text: PullText): Promise<void> {
    await this.api.call("PATCH ~/pulls/{index}", z.unknown(), { index: number, ...titled(text) });
  }

  override async reviews(index: number): Promise<PullReview[]> {
    const route = "GET ~/pulls/{index}/reviews";
    return (await this.api.call(route, z.array(reviewShape), { index })).flat();
  }

  lineComments(index: number, id: number): Promise<LineComment[]> {
    const route = "GET ~/pulls/{index}/reviews/{id}/comments";
    return this.api.call(route, z.array(giteaLineComment), { index, id });
  }

  /** The combined status does not say when it has more pages, so this reads the whole history. */
  async statuses(ref: string): Promise<CommitStatus[]> {
    const all = await this.api.list("GET ~/commits/{ref}/statuses", giteaStatus, { ref });
    all.sort((one, other) => one.id - other.id);
    return [...new Map(all.map(({ status }) => [status.name, status])).values()];
  }
}

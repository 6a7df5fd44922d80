import type { Forge, ForgeComment, Issue, Pull } from "./forge.ts";
import { markerOf } from "./text/markers.ts";
import { visibleText } from "./text/visible.ts";

/** Whose words count. It remembers each answer, so it is made anew for each pass. */
export class Writers {
  readonly #answers = new Map<string, Promise<boolean>>();

  constructor(private readonly forge: Forge) {}

  has(login: string): Promise<boolean> {
    const answer = this.#answers.get(login) ?? this.forge.isWriter(login);
    this.#answers.set(login, answer);
    return answer;
  }

  async among<T extends { author: string }>(said: T[]): Promise<T[]> {
    const kept = [];
    for (const each of said) if (await this.has(each.author)) kept.push(each);
    return kept;
  }

  /** What writers said, as a reader saw it. Terra's own comments are not among them. */
  async orders<T extends { author: string; body: string }>(comments: T[]): Promise<T[]> {
    const ofPeople = await this.among(comments.filter(({ body }) => !markerOf(body)));
    return ofPeople.map((comment) => ({ ...comment, body: visibleText(comment.body) }))
      .filter(({ body }) => body);
  }

  /** Anyone can type a marker. Terra works with a writer's token. */
  async marked(comments: ForgeComment[], marker: string): Promise<ForgeComment | undefined> {
    return (await this.among(comments.filter(({ body }) => markerOf(body) === marker)))[0];
  }

  /** Whether a writer stands behind these very words. */
  async standingOf(issue: Issue, label: string): Promise<IssueStanding> {
    const labelling = await this.forge.labelling(issue.number, label);
    if (!labelling || !await this.has(labelling.by)) return { kind: "unlabelled" };
    if (await this.has(issue.author)) return { kind: "vouched", labelledAt: labelling.at };
    // A list may be older than the label, and its words may have changed since.
    const now = await this.forge.issue(issue.number);
    const edited = now.title !== issue.title || now.body !== issue.body || labelling.renamedSince ||
      await this.forge.editedSince(now, labelling.at);
    return { kind: edited ? "edited" : "vouched", labelledAt: labelling.at };
  }

  /** A writer, other than the author, whose last word on the pull request approves its head. */
  async approverOf({ number, author, head }: Pull): Promise<string | undefined> {
    const decisions = (await this.forge.reviews(number)).filter(({ verdict }) =>
      verdict !== "comment"
    );
    const latest = [...new Map(decisions.map((review) => [review.author, review])).values()];
    const approvals = latest.filter((review) =>
      review.verdict === "approved" && review.commit === head && review.author !== author
    );
    return (await this.among(approvals))[0]?.author;
  }
}

export type IssueStanding =
  | { kind: "unlabelled" }
  | { kind: "vouched" | "edited"; labelledAt: number };

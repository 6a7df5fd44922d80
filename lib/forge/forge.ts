import type { ForgeAddress } from "./address.ts";

/** An issue, or the conversation of a pull request. Times are in milliseconds. */
export interface Issue {
  number: number;
  url: string;
  title: string;
  body: string;
  author: string;
  labels: string[];
  open: boolean;
  isPull: boolean;
  updatedAt: number;
}

export interface ForgeComment {
  id: number;
  url: string;
  author: string;
  body: string;
}

export interface Pull {
  number: number;
  url: string;
  title: string;
  body: string;
  author: string;
  state: "open" | "merged" | "closed";
  draft: boolean;
  /** The branch that it comes from, and its last commit. */
  branch: string;
  head: string;
  fromFork: boolean;
  /** The branch that it is for. */
  base: string;
  updatedAt: number;
}

export type PullText = Pick<Pull, "title" | "body" | "draft">;

/** One that was sent and still stands: neither pending nor dismissed. */
export interface PullReview {
  id: number;
  author: string;
  verdict: "approved" | "changes" | "comment";
  body: string;
  commit: string;
  /** Gitea files a reply under the review that began its thread, whoever wrote it, and whenever. */
  mayHoldReplies: boolean;
}

export interface LineComment {
  id: number;
  author: string;
  path: string;
  line: number | undefined;
  /** The diff that ends at the line. */
  hunk: string;
  body: string;
}

export interface CommitStatus {
  name: string;
  state: "success" | "failure" | "pending";
  description: string;
  url?: string;
}

/** The last time that a label was put on an issue. */
export interface Labelling {
  by: string;
  at: number;
  renamedSince: boolean;
}

/** One repository on GitHub, Gitea or Forgejo. Lists are whole, and the oldest comes first. */
export interface Forge {
  readonly address: ForgeAddress;
  /** The forge's own clock, at its last answer. */
  readonly time: number;
  defaultBranch(): Promise<string>;
  /** The account that the token belongs to. An app's token has none. */
  self(): Promise<string | undefined>;
  isWriter(login: string): Promise<boolean>;

  issue(number: number): Promise<Issue>;
  openIssues(label: string): Promise<Issue[]>;
  labelling(number: number, label: string): Promise<Labelling | undefined>;
  /** Where the forge cannot say, an issue that changed in any way counts as edited. */
  editedSince(issue: Issue, time: number): Promise<boolean>;

  comments(number: number): Promise<ForgeComment[]>;
  addComment(number: number, body: string): Promise<ForgeComment>;
  editComment(id: number, body: string): Promise<void>;

  pull(number: number): Promise<Pull>;
  openPulls(): Promise<Pull[]>;
  /** The open one from that branch of this repository, or else one that has ended. */
  pullFrom(branch: string, base: string): Promise<Pull | undefined>;
  createPull(branch: string, base: string, text: PullText): Promise<Pull>;
  updatePull(pull: Pull, text: PullText): Promise<void>;
  reviews(number: number): Promise<PullReview[]>;
  lineComments(number: number, review: number): Promise<LineComment[]>;

  /** The latest of each name. */
  statuses(commit: string): Promise<CommitStatus[]>;
  setStatus(commit: string, status: CommitStatus): Promise<void>;
}

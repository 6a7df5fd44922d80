import { relative } from "node:path";
import {
  changeKind,
  type FileChange,
  invalid,
  isWithin,
  messageOf,
  TerraError,
  unifiedDiff,
} from "../base/mod.ts";
import type { Audit } from "../log/mod.ts";
import { asUtf8 } from "../workspace/mod.ts";
import type { Checkpoints } from "./checkpoints.ts";
import type { Reversal } from "./planner.ts";
import { type Change, touchesFile } from "./states.ts";
import { type Selection, Undo } from "./undo.ts";

export interface UndoReport {
  files: FileChange[];
  conflicts: string[];
  unsaved: string[];
  /** There was no turn to reverse. */
  nothing: boolean;
  /** Conflicts that an earlier undo left, and that this one passed over. */
  waiting?: string[];
  /** Left alone: the change may be the agent's or the user's. */
  unattributed?: string[];
  /** What git has done since, if nothing was changed because of it. */
  moved?: string;
  /** What went wrong after the files were changed. */
  warning?: string;
}

/**
 * Undo, redo and diff, as the frontends show them. With `session`, they keep to that session's turns.
 */
export class History {
  readonly #undo: Undo;

  constructor(
    private readonly checkpoints: Checkpoints,
    private readonly audit: Audit,
    private readonly session?: string,
  ) {
    this.#undo = new Undo(checkpoints);
  }

  describe(changes: readonly Change[]): FileChange[] {
    const { policy } = this.checkpoints.tree;
    return changes.filter(touchesFile).map(({ path, before, after }) => {
      const secret = ["hidden", "exposed"].includes(policy.guardOf(path) ?? "");
      const [old, now] = [before, after].map((state) => this.checkpoints.contentOf(state)).map((
        content,
      ) => content && asUtf8(content));
      const [oldMode, mode] = [before, after].map((state) => /^file:(\d+)/.exec(state)?.[1]);
      const lines = [
        oldMode && mode && oldMode !== mode && `mode ${oldMode} to ${mode}`,
        secret ? "(hidden file)" : unifiedDiff(old, now),
      ];
      return {
        path,
        change: changeKind(before !== "", after !== ""),
        diff: lines.filter(Boolean).join("\n"),
      };
    });
  }

  #relative(paths: readonly string[]): string[] {
    const { policy } = this.checkpoints.tree;
    return paths.map((path) => {
      const { real } = policy.describe(path, policy.settings.cwd, false);
      if (!isWithin(real, policy.workspace)) {
        throw invalid(`${path} is outside the workspace, where undo does not reach.`);
      }
      return relative(policy.workspace, real);
    });
  }

  #report(action: string, reversal: Reversal | undefined, preview = false): UndoReport {
    const { changes = [], conflicts = [], unsaved = [], moved } = reversal ?? {};
    const report = { files: this.describe(changes), conflicts, unsaved, moved, nothing: !reversal };
    if (!reversal || preview || moved) return report;
    try {
      this.audit.append({
        kind: "undo",
        session: this.session,
        action,
        files: report.files.map(({ path }) => path),
        conflicts,
      });
      return report;
    } catch (error) {
      return { ...report, warning: messageOf(error) };
    }
  }

  /** `lastTurn` is the newest turn that the session's log says changed files. */
  async undo(
    { lastTurn, ...wanted }: Omit<Selection, "session"> & { lastTurn?: string },
  ): Promise<UndoReport> {
    const selection = {
      ...wanted,
      session: this.session,
      paths: this.#relative(wanted.paths ?? []),
    };
    await this.#catchUp();
    const waiting = wanted.unattributed ? [] : this.#undo.waitingConflicts(selection);
    const unattributed = wanted.unattributed ? [] : this.#undo.unattributed(selection);
    const reversal = await this.#undo.undo(selection);
    if (!reversal && lastTurn && !this.#undo.knows(lastTurn)) {
      throw new TerraError(
        "The snapshot of the last change is missing (removed, over 30 days old, or the project's folder was moved), so no file was changed.",
      );
    }
    return { ...this.#report("undo", reversal, wanted.preview), waiting, unattributed };
  }

  async redo({ preview, force }: Pick<Selection, "preview" | "force"> = {}): Promise<UndoReport> {
    return this.#report(
      "redo",
      await this.#undo.redo({ session: this.session, preview, force }),
      preview,
    );
  }

  /** A Terra that holds the lock has caught up already. */
  async #catchUp(): Promise<void> {
    const lock = await this.checkpoints.store.tryLock();
    if (lock) await this.checkpoints.recover().finally(lock.release);
  }

  /** Throws if the store is damaged. */
  check(): void {
    this.checkpoints.store.check();
  }

  async discard(targets: Parameters<Undo["discard"]>[0]): Promise<UndoReport> {
    return this.#report("discard", await this.#undo.discard(targets, this.session ?? ""));
  }

  /** What this session's agents have changed, in all or in `paths`. */
  sessionDiff(paths: string[] = []): FileChange[] {
    const wanted = this.#relative(paths);
    const isWanted = ({ path }: Change) =>
      wanted.length === 0 || wanted.some((place) => !place || isWithin(path, place));
    return this.describe(this.checkpoints.changedInSession().filter(isWanted));
  }

  /** What the last turn that changed files did. */
  async diff(paths: string[] = []): Promise<FileChange[]> {
    await this.#catchUp();
    return this.describe(
      this.#undo.lastTurn({ session: this.session, paths: this.#relative(paths) }),
    );
  }
}

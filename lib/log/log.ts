import { appendFileSync, closeSync, fstatSync, ftruncateSync, openSync, rmSync } from "node:fs";
import { invalid, Lease, messageOf, stat, TerraError } from "../base/mod.ts";
import { apply, countUsage, emptyState, type Entry, type SessionState } from "./fold.ts";
import { sessionFile } from "./listing.ts";
import { fromTerra } from "./markers.ts";
import { logPath, newId } from "./names.ts";
import { LOG_VERSION, readEntries } from "./reading.ts";

/** One agent's view of the append-only log, with the state that its lines fold into. */
export class SessionLog {
  readonly state: SessionState = emptyState();

  private constructor(
    readonly id: string,
    private readonly write: (entry: Entry) => void,
    /** Frees the session for another process. */
    readonly close: () => void,
  ) {}

  /**
   * Starts a session, or resumes the one whose id starts with `resume`. The session `wanted` is
   * resumed or begun.
   */
  static async open(
    stores: string,
    cwd: string,
    resume?: string,
    wanted?: string,
  ): Promise<SessionLog> {
    const id = resume ? sessionFile(stores, resume).id : wanted ?? newId();
    const file = logPath(stores, id);
    const lock = await Lease.take(file);
    if (!lock) {
      throw invalid(
        `Session ${id} is open in another Terra. Close it there, or start a new session.`,
      );
    }
    try {
      return SessionLog.#attach(id, file, lock, cwd, !stat(file));
    } catch (error) {
      lock.release();
      throw error;
    }
  }

  /** For commands that run outside any conversation. Nothing of it is stored. */
  static passing(): SessionLog {
    return new SessionLog(newId(), () => {}, () => {});
  }

  static #attach(id: string, file: string, lock: Lease, cwd: string, isNew: boolean): SessionLog {
    const descriptor = openSync(file, "a", 0o600);
    // After a kill, the last line may be unfinished.
    let separator = isNew ? "" : "\n";
    const write = (entry: Entry) => {
      const { size } = fstatSync(descriptor);
      try {
        appendFileSync(descriptor, `${separator}${JSON.stringify(entry)}\n`);
        separator = "";
      } catch (error) {
        ftruncateSync(descriptor, size);
        throw new TerraError(
          `Cannot save the session (${messageOf(error)}). Free some disk space, then resume it.`,
        );
      }
    };
    const log = new SessionLog(id, write, () => {
      closeSync(descriptor);
      // A session in which nothing was said is not worth listing.
      if (isNew && log.state.requests === 0 && log.state.messages.length === 0) {
        rmSync(file, { force: true });
      }
      lock.release();
    });
    for (const entry of isNew ? [] : readEntries(file, true)) log.#fold(entry);
    const now = new Date().toISOString();
    if (log.state.version < LOG_VERSION) {
      log.append({ type: "session", version: LOG_VERSION, id, created: now, cwd });
    }
    if (!isNew) log.append({ type: "opened", at: now });
    return log;
  }

  /** The line is on disk before anything acts on it. */
  append(entry: Entry): void {
    this.write(entry);
    this.#fold(entry);
  }

  #fold(entry: Entry): void {
    if (!entry.agent) apply(this.state, entry);
    else if (entry.type === "assistant") countUsage(this.state, entry.usage);
  }

  /** Says `text` to the model, unless it is already the standing note on `topic`. */
  note(text: string, topic?: string): void {
    const tagged = fromTerra(text);
    if (!topic || this.state.topics.get(topic) !== tagged) {
      this.append({ type: "note", text: tagged, topic });
    }
  }

  /**
   * A log for another agent, with a state of its own. Its lines go to the same file, and its usage
   * counts here.
   */
  child(agent: string): SessionLog {
    return new SessionLog(this.id, (entry) => this.append({ agent, ...entry }), () => {});
  }
}

import { accessSync, constants, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { isWithin, messageOf, stat, TerraError } from "../../base/mod.ts";
import type { Guarded } from "../../sandbox/mod.ts";
import { writeFile } from "../files.ts";
import { absentGitSettings, disarmGit } from "../git/git_guard.ts";
import { CACHE_FOLDER, RACY_MS, type Tree } from "../tree.ts";
import { restore } from "./restore.ts";
import { type Difference, type Scan, Snapshot } from "./snapshot.ts";
import { type Change, fileState, folderState, kindOf, netChanges, type State, stateAt, touchesFile } from "./states.ts";
import { Store, type Turn } from "./store.ts";

const HEARTBEAT_MS = 100;

/** A stretch of time whose changes are the agent's. It is stored, so that the next Terra can close it after a kill. */
interface Watch {
  turn: Turn;
  agent: string;
  from: number;
  aliveAt: number;
  afterChange: number;
}

interface CommandReport {
  changes: Change[];
  rolledBack: string[];
  /** Changed or removed, and beyond undo. */
  lost: string[];
}

interface CommandOptions {
  agent: string;
  cwd: string;
  /** The kernel guards what `Tree.guarded` lists. */
  confined: boolean;
  /** A background job may have changed files since the last command. */
  jobsRan: boolean;
  signal?: AbortSignal;
  onWait?(): void;
}

/** Records what the agent changes, and only that, turn by turn. */
export class Checkpoints {
  turn: Turn;
  /** Ignored folders that the agent's commands made in this turn. Removing them loses nothing of the user's. */
  readonly madeFolders = new Set<string>();
  readonly #snapshot: Snapshot;
  readonly #closing = new AbortController();
  #warming: Promise<unknown> | undefined;
  #last: { watch: Watch; scan: Scan; guarded: Guarded } | undefined;

  private constructor(readonly store: Store, readonly tree: Tree, session: string) {
    this.turn = { id: crypto.randomUUID(), session, kind: "agent" };
    this.#snapshot = new Snapshot(store, tree);
  }

  static async open(
    tree: Tree,
    { terraHome, id }: { terraHome: string; id: string },
    session = "",
  ): Promise<Checkpoints> {
    return new Checkpoints(await Store.open(join(terraHome, "checkpoints", `${id}.db`)), tree, session);
  }

  /** Grows with every change that an agent makes to the workspace. */
  get mark(): number {
    return this.store.lastChangeId();
  }

  beginTurn(): void {
    this.turn = { ...this.turn, id: crypto.randomUUID() };
    this.madeFolders.clear();
    this.#last = undefined;
  }

  /** Takes the snapshot while the model thinks. A failure here is met again, and reported, by the first command. */
  warm(): void {
    this.#warming ??= (async () => {
      const lock = await this.store.tryLock();
      try {
        if (!lock) return;
        await this.recover();
        this.store.write((await this.#snapshot.scan(this.#closing.signal)).commit);
        this.store.collect();
      } finally {
        lock?.release();
      }
    })().catch(() => {}).finally(() => this.#warming = undefined);
  }

  /** The state of each file that is not ignored, as it is now. No background job may be running. */
  async files(signal?: AbortSignal): Promise<Map<string, State>> {
    await this.#warming;
    const lock = await this.store.lock(signal);
    try {
      await this.recover();
      const scan = await this.#snapshot.scan(signal);
      this.#guardedWrite(scan.commit);
      return scan.files();
    } finally {
      lock.release();
    }
  }

  /** Writes one file for a file tool. The record comes first, so that a kill in between loses nothing. */
  write(real: string, content: Buffer, agent: string): void {
    const { workspace } = this.tree.policy;
    const old = stat(real);
    if (old && !old.isFile()) throw new TerraError(`${real} is not a regular file.`);
    if (old) accessSync(real, constants.W_OK);
    const mode = old?.mode ?? 0o666 & ~process.umask();
    if (isWithin(real, workspace)) {
      this.#guardedWrite(() => {
        const changes = [{
          path: real,
          before: stateAt(real, this.store.keep),
          after: fileState(mode, this.store.keep(content)),
        }];
        for (let path = dirname(real); !stat(path); path = dirname(path)) {
          changes.unshift({ path, before: "", after: folderState(0o777 & ~process.umask()) });
        }
        const relative = changes.map((change) => ({ ...change, path: change.path.slice(workspace.length + 1) }));
        this.store.record(this.turn, agent, relative.filter(({ before, after }) => before !== after));
      });
    }
    const recorded = this.store.lastChangeId();
    try {
      writeFile(real, content, mode & 0o7777);
    } catch (error) {
      this.store.db.query("DELETE FROM changes WHERE id = ? AND turn = ? AND path = ?").run(
        recorded,
        this.turn.id,
        real.slice(workspace.length + 1),
      );
      throw error;
    }
  }

  #guardedWrite(work: () => void): void {
    try {
      this.store.write(work);
    } catch (error) {
      throw new TerraError(
        `No checkpoint could be saved (${messageOf(error)}), so nothing was changed. Free some disk space.`,
      );
    }
  }

  /** Runs a command between two snapshots. What differs between them is the command's doing. */
  async around(options: CommandOptions, run: (guarded: Guarded) => Promise<void>): Promise<CommandReport> {
    await this.#warming;
    const lock = await this.store.lock(options.signal, options.onWait);
    let heartbeat: Timer | undefined;
    try {
      await this.recover();
      const earlier = options.jobsRan && this.#last ? await this.#close(this.#last, options, []) : undefined;
      const scan = await this.#snapshot.scan(options.signal);
      const guarded = this.tree.guarded(options.cwd);
      const absent = absentGitSettings(guarded);
      const watch = this.#watch(options.agent);
      this.#guardedWrite(() => {
        scan.commit();
        this.store.set("watch", JSON.stringify(watch));
      });
      heartbeat = setInterval(() => this.#beat(watch), HEARTBEAT_MS);
      const failure = await run(guarded).then(() => undefined, (error: unknown) => ({ error }));
      clearInterval(heartbeat);
      const report = await this.#close({ watch, scan, guarded }, options, absent);
      if (failure) throw failure.error;
      if (earlier) report.rolledBack.push(...earlier.rolledBack), report.lost.push(...earlier.lost);
      return report;
    } finally {
      clearInterval(heartbeat);
      lock.release();
    }
  }

  #watch(agent: string): Watch {
    return { turn: this.turn, agent, from: Date.now(), aliveAt: Date.now(), afterChange: this.store.lastChangeId() };
  }

  #beat(watch: Watch): void {
    try {
      this.store.set("watch", JSON.stringify({ ...watch, aliveAt: Date.now() }));
    } catch { /* With a full disk the last beat stands. */ }
  }

  /** Of the differences, those that the watched command made. */
  #attribute(differences: Difference[], watch: Watch, wereIgnored: string[]): Change[] {
    // File tools, of this Terra or another, record their own changes.
    const recorded = new Map(
      this.store.changes("changes.id > ?", watch.afterChange).map(({ path, after }) => [path, after]),
    );
    return differences
      .filter(({ bornAt }) => bornAt === undefined || bornAt > watch.from - RACY_MS)
      .filter(({ path, before }) => before !== "" || !wereIgnored.some((folder) => isWithin(path, folder)))
      .map(({ path, before, after }) => ({ path, before: recorded.get(path) ?? before, after }))
      .filter(({ before, after }) => before !== after);
  }

  async #close(
    start: { watch: Watch; scan: Scan; guarded: Guarded },
    options: CommandOptions,
    absent: string[],
  ): Promise<CommandReport> {
    const { policy } = this.tree;
    let scan = await this.#snapshot.scan();
    const guarded = this.tree.guarded(options.cwd);
    const { readOnly, hidden, terraFolders } = start.guarded;
    const untouchable = options.confined ? [...readOnly, ...hidden, ...terraFolders] : [];
    // What changed behind a read-only mount was changed by the user.
    const made = this.#attribute(scan.differences, start.watch, start.scan.ignoredFolders)
      .filter(({ path }) => !untouchable.some((mount) => isWithin(this.tree.absolute(path), mount)));
    const forbidden = made.filter(({ path, before, after }) => {
      const literal = [...policy.literalGuards.keys()].some((guard) => isWithin(this.tree.absolute(path), guard));
      const guard = policy.guardOf(path, kindOf(after || before) === "folder");
      return (literal || guard === "protected" || guard === "terra") && kindOf(before) !== "opaque";
    });
    const changes = made.filter((change) => !forbidden.includes(change));
    const disarmed = options.confined ? disarmGit(start.guarded, guarded, absent) : [];
    if (forbidden.length > 0) {
      const rollback = forbidden.map(({ path, before, after }) => ({ path, before: after, after: before }));
      // The user may have saved one of these while the command ran, so `redo` can bring them back.
      this.store.write(() =>
        this.store.record({ ...this.turn, id: crypto.randomUUID(), kind: "discard" }, "terra", rollback)
      );
      restore(this.store, policy.workspace, rollback);
      for (const folder of guarded.terraFolders) {
        if (!terraFolders.includes(folder)) rmSync(folder, { recursive: true, force: true });
      }
      scan = await this.#snapshot.scan();
    }
    this.store.write(() => {
      scan.commit();
      this.store.record(start.watch.turn, start.watch.agent, changes);
      this.store.set("watch", undefined);
    });
    this.#last = { watch: this.#watch(options.agent), scan, guarded };
    const wereIgnored = new Set(start.scan.ignoredFolders);
    for (const folder of scan.ignoredFolders) {
      const isNew = !wereIgnored.has(folder) &&
        (stat(this.tree.absolute(folder))?.birthtimeMs ?? 0) > start.watch.from - RACY_MS;
      if (isNew) this.madeFolders.add(folder);
    }
    const removed = [...wereIgnored.difference(new Set(scan.ignoredFolders)).difference(this.madeFolders)]
      .filter((folder) => !CACHE_FOLDER.test(folder) && !stat(this.tree.absolute(folder)));
    const tooLarge = changes.filter(({ before, after }) => [before, after].some((state) => kindOf(state) === "opaque"));
    return {
      changes,
      rolledBack: [
        ...forbidden.map(({ path }) => path),
        ...disarmed.map((path) => path.replace(`${policy.workspace}/`, "")),
      ],
      lost: [...removed.map((folder) => `${folder}/`), ...tooLarge.map(({ path }) => path)],
    };
  }

  /** Closes the watch of a Terra that was killed during a command. The caller holds the lock. */
  async recover(): Promise<void> {
    const stored = this.store.get("watch");
    if (!stored) return;
    const watch: Watch = JSON.parse(stored);
    const scan = await this.#snapshot.scan();
    // The command died with Terra, so what changed after the last heartbeat is the user's. A removal
    // has no time; it counts as the command's, since bringing a file back loses nothing.
    const inTime = scan.differences.filter(({ ctime }) =>
      ctime === undefined || ctime <= watch.aliveAt + 2 * HEARTBEAT_MS
    );
    this.store.write(() => {
      this.store.record(watch.turn, watch.agent, this.#attribute(inTime, watch, []));
      scan.commit();
      this.store.set("watch", undefined);
    });
  }

  /** The files that differ because of this turn, or of one agent in it. */
  changedInTurn(agent?: string): Change[] {
    const changes = this.store.changes(
      "turn = ?1 AND status = 'live' AND (?2 IS NULL OR agent = ?2)",
      this.turn.id,
      agent ?? null,
    );
    return netChanges(changes).filter(touchesFile);
  }

  /** The files that differ because of this session's agents, with what was undone left out. */
  changedInSession(): Change[] {
    return netChanges(this.store.changes("session = ? AND kind = 'agent' AND status != 'reversed'", this.turn.session))
      .filter(touchesFile);
  }

  /** A state's bytes. A link's are its target. */
  contentOf(state: string): Buffer | undefined {
    if (kindOf(state) === "link") return Buffer.from(state);
    return kindOf(state) === "file" ? this.store.content(state) : undefined;
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#warming;
    this.store.db.close();
  }
}

import { accessSync, constants } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { count, foldersAbove, listed, type Lock, NO_ROOM, stat, TerraError } from "../base/mod.ts";
import { readHead } from "../git/mod.ts";
import type { Guarded } from "../sandbox/mod.ts";
import { isRegenerated, RACY_MS, type Tree, type Version } from "../workspace/mod.ts";
import { disarmGit } from "./git_guard.ts";
import { mendInterrupted } from "./interrupted.ts";
import { onlyRunsTests, type Targets } from "./ownership.ts";
import { putRecorded } from "./recorded_write.ts";
import { guardTouchedBy, rollBack } from "./rollback.ts";
import { type Scan, Snapshot } from "./snapshot.ts";
import { type Change, kindOf, modeOf, netChanges, type State, touchesFile } from "./states.ts";
import { Store, type Turn } from "./store.ts";
import { type Attributed, COMMAND_WATCH, HEARTBEAT_MS, type Watch, Watches } from "./watches.ts";

const EDIT_PATIENCE_MS = 120_000;

export interface CommandReport {
  changes: Change[];
  rolledBack: string[];
  /**
   * Rolled back because the command wrote back what the model saw altered. Each says which file,
   * and why.
   */
  spoilt: string[];
  /** Changed or removed, and beyond undo. */
  lost: string[];
}

interface Patience {
  signal?: AbortSignal;
  onWait?(): void;
}

interface CommandOptions extends Patience {
  agent: string;
  cwd: string;
  /** The kernel guards what `Tree.guarded` lists. */
  confined: boolean;
  /** Whether it may have committed, or switched branches. */
  movesHead?(): boolean;
  targets?: Targets;
  /** Whether the user lets it change a path that undo could not bring back. */
  mayLose?(path: string): boolean;
  /** Why a file must not go from the one content to the other, if it must not. */
  harm?(before: Buffer, after: Buffer): string | undefined;
}

/** A command that goes on in the background. */
interface Backgrounded {
  ended: Promise<unknown>;
}

/** Records what the agent changes, and only that, turn by turn. */
export class Checkpoints {
  turn: Turn;
  /** Ignored folders that the agent's commands made. Removing them loses nothing of the user's. */
  readonly madeFolders = new Set<string>();

  readonly #snapshot: Snapshot;
  readonly #watches: Watches;
  readonly #closing = new AbortController();
  /** This process's running jobs, by their watches' keys. */
  readonly #jobs = new Map<string, Watch>();
  readonly #toldUnsaved = new Set<string>();
  #turnBegan = Date.now();
  /** The commands after which some folders were passed by, since every file was last looked at. */
  #halfSeen: Watch[] = [];
  /** What was rolled back between commands. The next one reports it. */
  #rolledBack: string[] = [];
  #warming: Promise<unknown> | undefined;
  #warmingHoldsLock = false;
  #closingJobs: Promise<unknown> = Promise.resolve();

  private constructor(
    readonly store: Store,
    readonly tree: Tree,
    session: string,
    private readonly warn: (text: string) => void,
  ) {
    this.turn = { id: crypto.randomUUID(), session, kind: "agent" };
    this.#snapshot = new Snapshot(store, tree);
    this.#watches = new Watches(store, tree);
  }

  static async open(
    tree: Tree,
    { terraHome, id }: { terraHome: string; id: string },
    session = "",
    warn = (_text: string) => {},
  ): Promise<Checkpoints> {
    return new Checkpoints(
      await Store.open(join(terraHome, "checkpoints", `${id}.db`)),
      tree,
      session,
      warn,
    );
  }

  /** Grows with every change that an agent makes to the workspace. */
  get mark(): number {
    return this.store.lastChangeId();
  }

  beginTurn(): void {
    this.turn = { id: crypto.randomUUID(), session: this.turn.session, kind: "agent" };
    this.#turnBegan = Date.now();
  }

  /** No snapshot has been taken of this workspace yet. */
  get isEmpty(): boolean {
    return this.store.get("generation") === undefined;
  }

  /**
   * Takes the snapshot while the model thinks. A failure here is met again, and reported, by the
   * first command.
   */
  warm(): void {
    this.#warming ??= (async () => {
      const lock = await this.store.tryLock();
      if (!lock) return;
      try {
        await this.recover();
        this.#warmingHoldsLock = this.#jobs.size === 0;
        await this.#catchUp(this.#closing.signal);
        this.store.collect();
      } finally {
        this.#warmingHoldsLock = false;
        lock.release();
      }
    })().catch(() => {}).finally(() => this.#warming = undefined);
  }

  async #locked<T>({ signal, onWait }: Patience, work: () => Promise<T>): Promise<T> {
    await this.#warming;
    const lock = await this.store.lock(signal, onWait);
    try {
      return await work();
    } finally {
      lock.release();
    }
  }

  /**
   * Runs `work` while no other Terra changes the workspace, and with all that went before it on
   * record.
   */
  exclusively<T>(work: () => T | Promise<T>, waiting: Patience = {}): Promise<T> {
    return this.#locked(waiting, async () => {
      await this.recover();
      return await work();
    });
  }

  /**
   * Runs a file tool, one at a time among all Terras. It waits for another's command, which
   * may be rewriting the same file, unless that only runs tests.
   */
  async editing<T>(work: () => T | Promise<T>, signal: AbortSignal): Promise<T> {
    using held = new DisposableStack();
    const commands = this.#warmingHoldsLock ? undefined : await this.#lockUnlessTesting(signal);
    if (commands) {
      held.defer(commands.release);
      await this.recover();
    }
    held.defer((await this.store.lockEdits(signal)).release);
    signal.throwIfAborted();
    return await work();
  }

  async #lockUnlessTesting(signal: AbortSignal): Promise<Lock | undefined> {
    for (const began = Date.now(); Date.now() - began < EDIT_PATIENCE_MS;) {
      const lock = await this.store.tryLock();
      if (lock || onlyRunsTests(this.#watches.open().get(COMMAND_WATCH)?.targets)) return lock;
      await sleep(10, undefined, { signal });
    }
    throw new TerraError(
      "Another Terra's command is still changing this workspace, so the edit was not made. Try again later.",
    );
  }

  /** The state of each file that is not ignored, as it is now. No background job may be running. */
  files(signal?: AbortSignal): Promise<Map<string, State>> {
    return this.#locked({ signal }, async () => (await this.#catchUp(signal)).files());
  }

  /** Writes one file for a file tool, and keeps its mode. */
  write(real: string, content: Buffer, agent: string): void {
    const old = stat(real);
    if (old && !old.isFile()) throw new TerraError(`${real} is not a regular file.`);
    if (old) accessSync(real, constants.W_OK);
    this.put(real, { content, mode: (old?.mode ?? 0o666 & ~process.umask()) & 0o7777 }, agent);
  }

  /** Puts a file or a link at a path, or removes what is there. */
  put(real: string, version: Version | undefined, agent: string): void {
    this.turn.head ??= readHead(this.tree.git);
    putRecorded(this, real, version, agent);
  }

  /** Runs a command between two snapshots. What differs between them is the command's doing. */
  around(
    options: CommandOptions,
    run: (guarded: Guarded) => Promise<Backgrounded | void>,
  ): Promise<CommandReport> {
    return this.#locked(options, async () => {
      const { ignoredFolders, irreplaceable } = await this.#catchUp(options.signal);
      const unsaved = irreplaceable().filter((path) =>
        !this.madeFolders.has(path) && !options.mayLose?.(path)
      );
      const guarded = {
        ...this.tree.guarded(options.cwd),
        unsaved: unsaved.map((path) => this.tree.absolute(path)),
      };
      const watch = this.#watchOver(options, guarded);
      this.#watches.save(COMMAND_WATCH, watch);
      const heartbeat = setInterval(() => this.#beat(COMMAND_WATCH, watch), HEARTBEAT_MS);
      const [outcome] = await Promise.allSettled([run(guarded)]);
      clearInterval(heartbeat);
      this.#beat(COMMAND_WATCH, watch);
      if (outcome.status === "fulfilled" && outcome.value) this.#follow(outcome.value, watch);
      const report = await this.#closeCommand(watch, options, ignoredFolders);
      const disarmed = options.confined ? disarmGit(guarded, this.tree.guarded(options.cwd)) : [];
      if (outcome.status === "rejected") throw outcome.reason;
      const inWorkspace = disarmed.map((path) =>
        path.replace(`${this.tree.policy.workspace}/`, "")
      );
      return { ...report, rolledBack: [...this.#rolledBack.splice(0), ...inWorkspace] };
    });
  }

  #watchOver(
    { agent, confined, targets }: CommandOptions,
    { readOnly, hidden, terraFolders, unsaved = [] }: Guarded,
  ): Watch {
    this.turn.head ??= readHead(this.tree.git);
    const untouchable = confined ? [...readOnly, ...hidden, ...terraFolders, ...unsaved] : [];
    const now = Date.now();
    return {
      turn: this.turn,
      agent,
      from: now,
      aliveAt: now,
      afterChange: this.mark,
      targets,
      untouchable,
      terraFolders,
    };
  }

  #beat(key: string, watch: Watch): void {
    try {
      this.#watches.save(key, { ...watch, turn: this.turn, aliveAt: Date.now() });
    } catch { /* With a full disk the last beat stands. */ }
  }

  /** Keeps a watch open for as long as the job runs, and closes it as soon as the job ends. */
  #follow({ ended }: Backgrounded, command: Watch): void {
    const key = `${COMMAND_WATCH}:${crypto.randomUUID()}`;
    const watch = { ...command, job: true };
    this.#jobs.set(key, watch);
    this.#beat(key, watch);
    const heartbeat = setInterval(() => this.#beat(key, watch), HEARTBEAT_MS).unref();
    this.#closing.signal.addEventListener("abort", () => clearInterval(heartbeat));
    const close = () => {
      clearInterval(heartbeat);
      this.#jobs.delete(key);
      this.#beat(key, { ...watch, ended: true });
      // If this fails, the watch stays open for the next scan.
      const closed = this.exclusively(() => {}, { signal: this.#closing.signal }).catch(() => {});
      this.#closingJobs = Promise.all([this.#closingJobs, closed]);
    };
    ended.then(close, close);
  }

  async #closeCommand(started: Watch, options: CommandOptions, ignoredBefore: string[]) {
    const watch = {
      ...started,
      ended: true,
      aliveAt: Infinity,
      lastedMs: Date.now() - started.from,
    };
    const first = await this.#snapshot.scan();
    if (this.#snapshot.hasPassedBy) this.#halfSeen.push({ ...watch, aliveAt: first.started });
    const wereIgnored = new Set(ignoredBefore);
    const isRevealed = ({ path, before }: Change) =>
      before === "" && [...foldersAbove(path), path].some((folder) => wereIgnored.has(folder));
    const made = this.#watches.attribute(
      first.differences.filter((change) => !isRevealed(change)),
      [watch],
    );
    const harms = new Map(made.flatMap((change) => {
      const edited = change.sure && kindOf(change.before) === "file" &&
        kindOf(change.after) === "file";
      const harm = edited &&
        options.harm?.(this.store.content(change.before), this.store.content(change.after));
      return harm ? [[change, `${change.path} ${harm}`]] : [];
    }));
    if (options.movesHead?.()) {
      this.turn.head = readHead(this.tree.git);
      this.store.saveHead(this.turn);
    }
    const { scan, changes } = await this.#conclude(first, made, new Map([[COMMAND_WATCH, watch]]), [
      ...harms.keys(),
    ]);

    const areIgnored = new Set(scan.ignoredFolders);
    const infoOf = (folder: string) => stat(this.tree.absolute(folder));
    for (const folder of areIgnored.difference(wereIgnored)) {
      if ((infoOf(folder)?.birthtimeMs ?? 0) > watch.from - RACY_MS) this.madeFolders.add(folder);
    }
    const removed = [...wereIgnored.difference(areIgnored).difference(this.madeFolders)]
      .filter((folder) => !isRegenerated(this.tree.absolute(folder)) && !infoOf(folder));
    const unsaved = changes.filter(({ before, after }) =>
      [before, after].some((state) => kindOf(state) === "opaque")
    );
    const lost = [...removed.map((folder) => `${folder}/`), ...unsaved.map(({ path }) => path)];
    return { changes: changes.filter(({ sure }) => sure), spoilt: [...harms.values()], lost };
  }

  /**
   * Only during a turn of its own does a Terra take a guarded file back. What may be the user's
   * stays, unless Terra or git would obey it.
   */
  #isForbidden(change: Attributed): boolean {
    const { watch, sure, ctime = 0 } = change;
    const guard = guardTouchedBy(change, this.tree);
    return watch.turn.id === this.turn.id && guard !== undefined &&
      (sure || (guard === "obeyed" && ctime >= this.#turnBegan));
  }

  /** Rolls back what must not stand, records the rest, and makes the disk the snapshot. */
  async #conclude(
    first: Scan,
    made: Attributed[],
    watches: Map<string, Watch>,
    spoilt: Attributed[] = [],
  ) {
    const forbidden = made.filter((change) => this.#isForbidden(change));
    const refused = new Set([...forbidden, ...spoilt]);
    if (refused.size > 0) rollBack(this, [...refused]);
    this.#rolledBack.push(...forbidden.map(({ path }) => path));
    const scan = refused.size > 0 ? await this.#snapshot.scan() : first;
    // An ignored file that has only appeared takes nothing from anyone, whoever made it.
    const isLitter = ({ sure, before, path }: Attributed) =>
      !sure && before === "" && this.tree.isIgnored(path);
    const changes = made.filter((change) => !refused.has(change) && !isLitter(change));
    this.store.write(() => {
      scan.commit();
      for (const [{ turn, agent }, own] of Map.groupBy(changes, ({ watch }) => watch)) {
        this.store.record(turn, agent, own.filter(({ sure }) => sure));
        this.store.record(turn, agent, own.filter(({ sure }) => !sure), "unsure");
      }
      this.#watches.closeFinished(watches, first);
    });
    const untold = scan.unsaved.filter((path) => !this.#toldUnsaved.has(path));
    for (const path of untold) this.#toldUnsaved.add(path);
    if (untold.length > 0) {
      const files = `${count(untold.length, "file")}: ${listed(untold)}`;
      this.warn(`The disk is nearly full, so undo could not save ${files}. ${NO_ROOM}.`);
    }
    return { scan, changes };
  }

  /**
   * Brings the snapshot up to date, and records what jobs and killed commands have done since the
   * last.
   */
  async #catchUp(signal?: AbortSignal, doubtMs = RACY_MS): Promise<Scan> {
    mendInterrupted(this.store, this.tree.policy.workspace);
    const scan = await this.#snapshot.scan(signal);
    for (const [key, watch] of this.#jobs) this.#beat(key, watch);
    const watches = this.#watches.open();
    // A change from the time of a command that has ended is one of which the system gave no notice.
    const commandAt = (time = 0) =>
      this.#halfSeen.find(({ from, aliveAt }) =>
        from - RACY_MS <= time && time <= aliveAt - doubtMs
      );
    const byCommand = Map.groupBy(scan.differences, ({ ctime }) => commandAt(ctime));
    const made = [...byCommand].flatMap(([ended, differences]) =>
      this.#watches.attribute(differences, ended ? [ended] : [...watches.values()])
    );
    return (await this.#conclude(scan, made, watches)).scan;
  }

  /** Puts on record what a kill or a background job has left off it. The caller holds the lock. */
  async recover(): Promise<void> {
    if (this.#watches.open().size > 0) await this.#catchUp();
    else mendInterrupted(this.store, this.tree.policy.workspace);
  }

  /**
   * Records what this session's background jobs have changed, and what its commands changed with no
   * notice, as through a hard link that has come and gone.
   */
  async settle(): Promise<void> {
    await this.#closingJobs;
    if (this.#jobs.size > 0) await this.exclusively(() => {});
    if (this.#halfSeen.length === 0) return;
    await this.#locked({}, async () => {
      // The user's saves come with a notice, so after this no doubt is left about the rest.
      await this.#catchUp();
      this.#snapshot.distrustNotices();
      await this.#catchUp(undefined, 0);
      this.#halfSeen = [];
    });
  }

  #filesChanged(condition: string, ...values: (string | null)[]): Change[] {
    return netChanges(this.store.changes(condition, ...values)).filter(touchesFile);
  }

  /** The files that differ because of this turn, or of one agent in it. */
  changedInTurn(agent?: string): Change[] {
    return this.#filesChanged(
      "turn = ?1 AND status = 'live' AND (?2 IS NULL OR agent = ?2)",
      this.turn.id,
      agent ?? null,
    );
  }

  /** The files that changed in this turn while a command ran, perhaps at the user's hands. */
  unattributedInTurn(): Change[] {
    return this.#filesChanged("turn = ? AND status = 'unsure'", this.turn.id);
  }

  unattributedInSession(): Change[] {
    return this.#filesChanged("session = ? AND status = 'unsure'", this.turn.session);
  }

  /** The files that differ because of this session's agents, with what was undone left out. */
  changedInSession(): Change[] {
    return this.#filesChanged(
      "session = ? AND kind = 'agent' AND status IN ('live', 'conflict')",
      this.turn.session,
    );
  }

  /** Whether the last snapshot had no room for a file. */
  isUnsaved(path: string): boolean {
    return this.store.db.query("SELECT 1 FROM snapshot WHERE path = ? AND state GLOB 'opaque*'")
      .get(path) !== null;
  }

  everChanged(path: string): boolean {
    return this.store.changes("session = ? AND path = ?", this.turn.session, path).length > 0;
  }

  versionOf(state: State): Version | undefined {
    if (kindOf(state) === "link") {
      return { content: Buffer.from(state.slice("link:".length)), mode: "link" };
    }
    if (kindOf(state) !== "file") return undefined;
    return { content: this.store.content(state), mode: modeOf(state) };
  }

  /** A state's bytes. A link's are `link:TARGET`. */
  contentOf(state: string): Buffer | undefined {
    if (kindOf(state) === "link") return Buffer.from(state);
    return kindOf(state) === "file" ? this.store.content(state) : undefined;
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.all([this.#warming, this.#closingJobs]);
    this.#snapshot.close();
    this.store.db.close();
  }
}

// TERRA_SEQUENCES sets how many sequences are tried, and TERRA_SEED which.
import { expect, test } from "bun:test";
import * as fs from "node:fs";
import * as fc from "fast-check";
import { Checkpoints } from "../../lib/undo/checkpoints.ts";
import { Undo } from "../../lib/undo/undo.ts";
import { workspaceOf } from "../support/executor.ts";
import { LONG, tempProject } from "../support/project.ts";
import { treeOf } from "../support/tree.ts";

const SEQUENCES = Number(process.env.TERRA_SEQUENCES ?? (LONG ? 1000 : 20));
/** Sequences mostly wait for a killed command's time to run out, so several go at once. */
const LANES = 10;
const AFTER_KILL_MS = 230;
const LONGER_THAN_BRIEF_MS = 2050;
const FILES = ["a", "b", "d/c", "data/only", "new"];

const weighted = (weights) =>
  fc.constantFrom(...Object.entries(weights).flatMap(([name, weight]) => Array(weight).fill(name)));
const step = fc.record({
  actor: weighted({
    tool: 3,
    command: 4,
    user: 5,
    turn: 2,
    undo: 2,
    job: 2,
    endJob: 1,
    git: 1,
    killedCommand: 1,
    killedUndo: 1,
    saveDuringTests: 2,
    saveDuringScript: 1,
  }),
  change: weighted({ add: 4, remove: 1, move: 1 }),
  git: fc.constantFrom(
    "git add -A; git commit -qm c",
    "git switch -qC other; git commit -qam c",
    "git stash -q; git stash pop -q",
  ),
  session: fc.nat(1),
  file: fc.constantFrom(...FILES),
});

/** Each change writes a token of its own. The model knows who wrote each, and in which turn. */
class World {
  sessions = [];
  jobs = [];
  tokens = [];
  sessionOf = new Map();
  /** A killed command has no receipt, and what the user then saves over its change hides that. */
  killedIn = new Set();
  /** Nothing has happened that keeps undo from reversing everything. */
  simple = true;

  constructor(private project, private tree) {}

  async open(session) {
    this.sessions[session] = await Checkpoints.open(
      this.tree,
      { terraHome: this.project.home, id: "test" },
      `s${session}`,
    );
  }

  text = (file) => this.project.exists(file) ? this.project.read(file) : "";
  onDisk = () => new Set(Object.values(treeOf(this.project.dir)).join().match(/<\w+>/g));

  /** The user writes at the top of a file, and the agent at the bottom. */
  withToken(by, file, turn?) {
    const token = `<${by}${this.tokens.length}>`;
    this.tokens.push({ token, by, file, turn });
    return by === "user" ? `${token}\n${this.text(file)}` : `${this.text(file)}${token}\n`;
  }

  change(by, { change, file }, turn?) {
    const { project } = this;
    if (by === "user" && this.killedIn.has(file)) this.simple = false;
    if (change === "add" || !project.exists(file)) {
      return project.write(file, this.withToken(by, file, turn));
    }
    // Undoing a removal brings back what the other session wrote there, even if that was undone in
    // between.
    const isOthers = (one) => one.turn && this.sessionOf.get(one.turn) !== this.sessionOf.get(turn);
    if (
      by !== "agent" ||
      this.tokens.some((one) => isOthers(one) && this.text(file).includes(one.token))
    ) {
      this.simple = false;
    }
    const free = FILES.find((name) => !project.exists(name));
    if (change === "move" && free) project.write(free, this.text(file));
    fs.rmSync(project.path(file));
  }

  /** A script that names no file, unless `targets` say so. */
  command(session, run, targets = {}) {
    return this.sessions[session].around(
      {
        agent: "main",
        cwd: this.project.dir,
        confined: false,
        targets: { writes: [], removes: [], ...targets },
      },
      () => Promise.resolve(run()),
    );
  }

  async endJob(session) {
    this.jobs[session]?.resolve();
    await this.jobs[session]?.promise;
    this.jobs[session] = undefined;
    await this.sessions[session].settle();
  }

  /** With its store closed under it, a session can record nothing more. */
  async kill(session, work) {
    await work().catch(() => {});
    await this.endJob(session).catch(() => {});
    await this.sessions[session].close();
    await Bun.sleep(AFTER_KILL_MS);
    await this.open(session);
  }

  async undo(session, selection) {
    const checkpoints = this.sessions[session];
    const undo = new Undo(checkpoints);
    const preview = await undo.undo({ ...selection, preview: true });
    const shown = undo.lastTurn(selection).map(({ path }) => path);
    const before = this.onDisk();
    const reversal = await undo.undo(selection);
    expect(reversal).toEqual(preview);
    const after = this.onDisk();
    expect(
      this.tokens.filter(({ by, token }) =>
        by === "user" && before.has(token) && !after.has(token)
      ),
    ).toEqual([]);
    if (!reversal || reversal.moved) return reversal;
    if (reversal.conflicts.length > 0) this.simple = false;
    const { db } = checkpoints.store;
    for (
      const { token, file, turn } of this.tokens.filter(({ turn, file }) =>
        turn && shown.includes(file)
      )
    ) {
      const statuses = db.query("SELECT DISTINCT status FROM changes WHERE turn = ? AND path = ?")
        .all(turn, file);
      const isClaimedGone = statuses.length === 1 && statuses[0].status === "reversed";
      if (isClaimedGone && this.simple && before.has(token) && !selection.session) {
        expect(this.text(file)).not.toContain(token);
      }
    }
    return reversal;
  }

  async play(move) {
    const { actor, session, file } = move;
    const checkpoints = this.sessions[session];
    const { id } = checkpoints.turn;
    this.sessionOf.set(id, session);
    const closeStore = () => checkpoints.store.db.close();
    switch (actor) {
      case "user":
        return this.change("user", move);
      case "git":
        if (this.killedIn.size > 0) this.simple = false;
        return this.project.sh(`{ ${move.git}; } 2>/dev/null || true`);
      case "turn":
        return checkpoints.beginTurn();
      case "tool": {
        const edit = () =>
          checkpoints.write(
            this.project.path(file),
            Buffer.from(this.withToken("agent", file, id)),
            "main",
          );
        return await checkpoints.editing(edit, new AbortController().signal);
      }
      case "command":
        return await this.command(session, () => this.change("agent", move, id));
      case "saveDuringTests":
      case "saveDuringScript": {
        // The line also writes another file, by name.
        const named = FILES[(FILES.indexOf(file) + 1) % FILES.length];
        const runsTests = actor === "saveDuringTests";
        const both = async () => {
          this.change("agent", { change: "add", file: named }, id);
          this.change("user", { ...move, change: move.change === "move" ? "add" : move.change });
          if (!runsTests) await Bun.sleep(LONGER_THAN_BRIEF_MS);
        };
        return await this.command(session, both, { runsTests, writes: [this.project.path(named)] });
      }
      case "job":
        if (this.jobs[session]) return this.change("job", move), void (this.simple = false);
        this.jobs[session] = Promise.withResolvers();
        return await this.command(session, () => ({ ended: this.jobs[session].promise }));
      case "endJob":
        return await this.endJob(session);
      case "undo":
        await this.undo(session, move.change === "add" ? {} : { session: `s${session}` });
        return this.sessions.forEach((one) => one.beginTurn());
      case "killedCommand":
        this.killedIn.add(file);
        if (move.change !== "add") this.simple = false;
        return await this.kill(
          session,
          () => this.command(session, () => (this.change("agent", move, id), closeStore())),
        );
      case "killedUndo": {
        const { store } = checkpoints;
        const content = store.content.bind(store);
        let filesLeft = FILES.indexOf(file);
        store.content = (state) => {
          if (store.db.query("SELECT 1 FROM turns WHERE unfinished").get() && filesLeft-- === 0) {
            closeStore();
          }
          return content(state);
        };
        await this.kill(session, () => new Undo(checkpoints).undo({}));
        if (this.sessions[session].store.changes("status = 'conflict'").length > 0) {
          this.simple = false;
        }
        return this.sessions.forEach((one) => one.beginTurn());
      }
    }
  }
}

async function check(moves) {
  const files = Object.fromEntries(FILES.slice(0, 4).map((name) => [name, `${name}\n1\n2\n`]));
  using project = tempProject({ ...files, ".gitignore": "data/\n" }, {
    git: moves.some(({ actor }) => actor === "git"),
  });
  const world = new World(project, (await workspaceOf(project)).tree);
  for (const session of [0, 1]) await world.open(session);
  try {
    for (const move of moves) await world.play(move);
    for (const session of [0, 1]) await world.endJob(session);
    while (await world.undo(0, { force: true }));
    if (!world.simple) return;
    const left = world.onDisk();
    expect(world.tokens.filter(({ by, token }) => left.has(token) !== (by === "user"))).toEqual([]);
    expect(world.text("data/only")).toContain("data/only\n1\n2\n");
  } finally {
    for (const session of [0, 1]) {
      await world.endJob(session), await world.sessions[session].close();
    }
  }
}

test.each(["on", "off"])(
  "whatever is interleaved, undo loses nothing of the user's, and reverses what it showed (watcher %s)",
  async (mode) => {
    process.env.TERRA_WATCH = mode;
    const property = fc.asyncProperty(
      fc.array(step, { minLength: 3, maxLength: 14, size: "max" }),
      check,
    );
    const lane = (_, at) =>
      fc.assert(property, {
        seed: Number(process.env.TERRA_SEED ?? 0) * LANES + at,
        numRuns: SEQUENCES / LANES,
        endOnFailure: true,
      });
    await Promise.all(Array.from({ length: LANES }, lane))
      .finally(() => delete process.env.TERRA_WATCH);
  },
  SEQUENCES * 1000 + 60_000,
);

// The property: through random nights and mornings, no task's work and no commit of the user's is
// lost, nothing is delivered twice, and nothing is left behind. TERRA_NIGHTS sets how many, and
// TERRA_SEED which. A `git` on the PATH counts Terra's calls, and strikes at a chosen one, so that a
// kill, a pause or a full disk can meet any step of a task's life.
import { expect, test } from "bun:test";
import { rmSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { SHOP } from "../../support/backlog.ts";
import { mockEndpoint, textOf } from "../../support/mock.ts";
import { freshDatabase, noPostgres } from "../../support/postgres.ts";
import { processesIn } from "../../support/processes.ts";
import { bash, LONG, say, tempProject, until } from "../../support/project.ts";

const NIGHTS = Number(process.env.TERRA_NIGHTS ?? (LONG ? 60 : 2));
const NAMES = ["ant", "bee", "cat"];

const STRIKES = {
  "nothing": ":",
  "kill": "kill -9 $PPID; exit 1",
  "kill afterwards": '"$real" "$@"; kill -9 $PPID; exit',
  "interrupt": "kill -INT $PPID",
  "pause": "kill -STOP $PPID; sleep 0.3; kill -CONT $PPID",
  "full disk": "echo 'fatal: No space left on device' >&2; exit 128",
};
const strike = fc.record({
  how: fc.constantFrom(...Object.keys(STRIKES)),
  atCall: fc.integer({ min: 1, max: 70 }),
});
const move = fc.record({
  what: fc.constantFrom(
    ..."work work work merge merge update accept retry drop revert".split(" "),
    ..."commit commitOnBranch rebase amend gc clean move".split(" "),
  ),
  task: fc.nat(NAMES.length - 1),
  strike,
  provider: fc.constantFrom(200, 200, 200, 429, 503, 401),
});
const nights = fc.record({
  isShared: fc.boolean().map((wanted) => wanted && !noPostgres),
  quirks: fc.array(
    fc.constantFrom("plain", "plain", "conflicts", "refused file", "changes a test", "after"),
    { minLength: 3, maxLength: 3 },
  ),
  first: strike,
  moves: fc.array(move, { minLength: 2, maxLength: 6 }),
});

const QUIRKS = {
  "conflicts": (name) => `grep -q ${name} CHANGES || echo ${name} >> CHANGES`,
  "refused file": (name) => `git init -q tool-${name}; touch tool-${name}/a`,
  "changes a test": (name) => `sed -i s/shut/ajar/ ${name}.sh tests/${name}.sh`,
};

class World {
  folder = "work";
  status = 200;
  /** By task, the files that the model was told it had written. */
  written = new Map(NAMES.map((name) => [name, new Set()]));
  mine = new Map();
  dropped = new Set();
  ids = [];
  count = 0;

  constructor(private project, private quirks, private env) {
    this.model = mockEndpoint((request) => this.reply(request));
  }

  /** Each message gets one new file. A file counts as written once its result has come back. */
  reply(request) {
    const name = /^Name: (\w+)$/m.exec(textOf(request))[1];
    const last = request.messages.at(-1);
    const wrote = last.role === "tool" && /^wrote (\S+)/m.exec(last.content);
    if (wrote && !/Resolve the conflicts/.test(textOf(request))) {
      this.written.get(name).add(wrote[1]);
    }
    const { status } = this;
    if (status !== 401) this.status = 200;
    if (status !== 200) {
      return Response.json({ error: { message: "No" } }, {
        status,
        headers: { "retry-after": "0" },
      });
    }
    if (last.role === "tool") return say("Done.");
    const file = `${name}-${this.count++}`;
    const quirk = QUIRKS[this.quirks[NAMES.indexOf(name)]]?.(name) ?? ":";
    return bash(`sed -i '/^[<=>]/d' CHANGES; ${quirk}; echo > ${file}; echo wrote ${file}`);
  }

  sh = (line) =>
    Bun.spawnSync(["bash", "-c", line], {
      cwd: join(this.project.base, this.folder),
      env: this.project.env,
    }).stdout.toString().trim();

  terra(args, { how = "nothing", atCall = 0 } = {}) {
    const { project } = this;
    // A shared queue takes 20 seconds to give up a worker that was killed.
    const line = this.env.TERRA_QUEUE_URL && how.startsWith("kill")
      ? STRIKES.interrupt
      : STRIKES[how];
    const script = `#!/bin/sh\nreal=${
      Bun.which("git")
    }\nif [ "$(cat /proc/$PPID/comm)" = terra ]; then echo >> $0.calls
      if [ $(wc -l < $0.calls) -ge ${atCall} ] && mkdir $0.struck 2>&-; then ${line}; fi; fi\nexec "$real" "$@"`;
    rmSync(join(project.base, "bin"), { recursive: true, force: true });
    project.write("../bin/git", script, 0o755);
    const PATH = how === "nothing" ? project.env.PATH : `${project.base}/bin:${project.env.PATH}`;
    return project.terra(...args, {
      cwd: `../${this.folder}`,
      env: { ...this.env, ...this.model.env, PATH },
    });
  }

  list = async () => (await this.terra(["tasks", "list", "--as-json"])).json;
  work = (strike?) => this.terra(["work", "--until-empty", "-j", "2"], strike);

  commitAsUser(owner) {
    const file = `mine-${this.count++}`;
    this.sh(`echo > ${file}; git add ${file}; git commit -qm ${file}`);
    this.mine.set(file, owner);
  }

  async play({ what, task, strike, provider }) {
    const id = this.ids[task];
    const hasBranch = this.sh(`git branch --list terra/${id}`);
    this.status = provider;
    if (what === "work") await this.work(strike);
    if (what === "merge") await this.terra(["tasks", "merge", "--resolve", id], strike);
    if (["update", "accept", "retry"].includes(what)) await this.terra(["tasks", what, id], strike);
    if (what === "drop" && (await this.terra(["tasks", "drop", id])).code === 0) {
      this.dropped.add(NAMES[task]);
    }
    if (what === "revert") this.sh("git log -1 | grep -q Terra-Task && git revert --no-edit HEAD");
    if (what === "commit") this.commitAsUser("main");
    if (what === "commitOnBranch" && hasBranch) {
      this.sh(`git switch -q terra/${id}`);
      this.commitAsUser(`terra/${id}`);
      this.sh("git switch -q main");
    }
    if (what === "rebase" && hasBranch) {
      this.sh(`git rebase main terra/${id} || git rebase --abort; git switch main`);
    }
    if (what === "amend") {
      this.sh(
        "git log -1 | grep -q Terra-Task || git commit --amend --allow-empty --no-edit --date=2001-01-01",
      );
    }
    if (what === "gc") this.sh("git reflog expire --expire=now --all; git gc -q --prune=now");
    if (what === "clean") this.sh("git clean -fdx");
    if (what === "move") {
      this.sh(`mv ../${this.folder} ../${this.folder}2`);
      this.folder += "2";
    }
    this.status = 200;
    // A git that outlived a killed Terra is let finish.
    await until(() => processesIn(this.project, /git/).length === 0);
    expect(this.sh("git status --porcelain; git branch --show-current")).toBe("main");
  }

  filesOn = (refs) => this.sh(`git log --format= --name-only -m ${refs}`).split("\n");

  async settle() {
    await this.terra(["tasks", "retry", "--failed"]);
    await this.work();
    const tasks = await this.list();
    // One that a person has finished on its branch and merged keeps the status of its last try.
    const hasEnded = ({ status, merged }) => merged || ["done", "unverified"].includes(status);
    for (const { status, id } of tasks.filter((task) => !hasEnded(task))) {
      // It may only wait for a task that needs a person, or be left by one that was dropped.
      const index = this.ids.indexOf(id);
      expect([status, this.quirks[index]], JSON.stringify(tasks)).toEqual([
        expect.stringMatching(/queued|failed/),
        "after",
      ]);
    }
    for (const [at, name] of NAMES.entries()) {
      if (this.dropped.has(name)) continue;
      const own = this.filesOn(
        `main --branches=terra/${this.ids[at]}* --glob=refs/terra-work/${this.ids[at]}`,
      );
      expect([...this.written.get(name)].filter((file) => !own.includes(file))).toEqual([]);
    }
    const everywhere = this.filesOn("--branches");
    expect([...this.mine.keys()].filter((file) => !everywhere.includes(file))).toEqual([]);
    const landed = this.sh("git log --format=%B | grep ^Terra-Task").split("\n").filter(Boolean);
    const reverts = this.sh("git log --format=%s | grep ^Revert").split("\n").filter(Boolean);
    expect(landed.length - new Set(landed).size).toBeLessThanOrEqual(reverts.length);
    expect(this.sh("make test | grep -c ^not; git grep -l '^<<<<<<<'")).toBe("0");

    if (tasks.length > 0) {
      await this.terra([
        "tasks",
        "drop",
        "--force",
        ...tasks.map(({ id }) => id),
      ]);
    }
    const left =
      "git for-each-ref | grep terra; find $TMPDIR ~/.terra/checkouts ~/.terra/kept ~/.terra/trash -mindepth 1; find .git -name '*.lock*'";
    expect([this.sh(left), processesIn(this.project, /./)]).toEqual(["", []]);
  }
}

async function liveThroughNight({ isShared, quirks, first, moves }) {
  const doors = NAMES.flatMap((
    name,
  ) => [[`${name}.sh`, "echo shut\n"], [`tests/${name}.sh`, `sh ${name}.sh | grep -q shut\n`]]);
  using project = tempProject({ ...SHOP, ...Object.fromEntries(doors) });
  const world = new World(
    project,
    quirks,
    isShared ? { TERRA_QUEUE_URL: await freshDatabase() } : {},
  );
  using _model = world.model;
  // A shared queue knows a repository by its first commit, so that one is never amended.
  world.commitAsUser("main");
  for (const [at, name] of NAMES.entries()) {
    const after = quirks[at] === "after" && at > 0 ? ["--after", world.ids[at - 1]] : [];
    world.ids.push(
      (await world.terra(["tasks", "add", `Task ${at}\n\nName: ${name}`, "--no-probe", ...after]))
        .stdout.trim(),
    );
  }
  await world.work(first);
  for (const one of moves) await world.play(one);
  await world.settle();
}

const PRUNED_BEFORE_ANY_START = {
  isShared: !noPostgres,
  quirks: ["plain", "plain", "plain"],
  first: { how: "kill", atCall: 1 },
  moves: ["amend", "gc"].map((what) => ({ what, task: 0, provider: 200 })),
};

test("tasks run though the commit that they were added on is amended and pruned", () =>
  liveThroughNight(PRUNED_BEFORE_ANY_START));

test("no night loses work, delivers twice or leaves anything behind", async () => {
  const seed = Number(process.env.TERRA_SEED ?? 32);
  await fc.assert(fc.asyncProperty(nights, liveThroughNight), {
    seed,
    numRuns: NIGHTS,
    endOnFailure: true,
  });
}, NIGHTS * 120_000);

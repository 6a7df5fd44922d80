import { describe, expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { bash, edit, read, say, tempProject, TERRA } from "../support/project.ts";

/** Runs `script` where `folder` is a disk of `size`, with what it held. */
const onSmallDisk = (project, folder, size, script) => {
  project.write(
    "../small.sh",
    `cp -a ${folder} ../kept; mount -t tmpfs -o size=${size} none ${folder}; cd $PWD; cp -a ../kept/. ${folder}\n${script}`,
  );
  return project.sh(`mkdir -p ${folder}; unshare -rm bash ../small.sh 2>&1`);
};
const running = (project, steps) =>
  `${TERRA} run go --no-stdin --script ${project.script([...steps, say("Done.")])}`;

describe("on a disk that is nearly full", () => {
  test("Terra leaves room, says what it could not save, asks before that is removed, and still undoes the rest", () => {
    using project = tempProject({ "a.txt": "1" });
    project.sh("for n in $(seq 25); do head -c 1000000 /dev/urandom > $n.jpg; done");
    const output = onSmallDisk(
      project,
      "~/.terra",
      "16m",
      `${running(project, [bash("echo 2 > a.txt"), bash("rm *.jpg")])}
      ${TERRA} undo; ${TERRA} doctor; echo free $(df --output=avail -k ~/.terra | tail -1)`,
    );
    expect(output).toMatch(/undo could not save \d+ files: .*jpg.*Free some disk space/);
    expect(output).toMatch(/disk.*little room/);
    expect(Number(/free (\d+)/.exec(output)[1])).toBeGreaterThan(3000);
    expect([project.sh("ls *.jpg | wc -l"), project.read("a.txt")]).toEqual(["25", "1"]);
  });

  test("a failed undo names its remedy, and works once there is room", () => {
    using project = tempProject({ "a.txt": "1" });
    const output = onSmallDisk(
      project,
      "~/.terra",
      "8m",
      `${running(project, [edit("a.txt", "1", "2")])}
      cat /dev/zero > ~/.terra/filler; ${TERRA} undo; rm ~/.terra/filler; ${TERRA} undo`,
    );
    expect([output, project.read("a.txt")]).toEqual([
      expect.stringMatching(/checkpoints.*Free some disk space/),
      "1",
    ]);
  });

  test("a file with hard links is not torn", () => {
    using project = tempProject({ "disk/a.txt": "first\nlast\n" });
    const grows = edit("disk/a.txt", "first", "x\n".repeat(100_000));
    const output = onSmallDisk(
      project,
      "disk",
      "64k",
      `ln disk/a.txt disk/b.txt; ${running(project, [grows])} --events; head -c 99 disk/b.txt`,
    );
    expect(output).toMatch(/The disk is full.*was left as it was[^]*\nfirst\nlast$/);
  });
});

describe("damage deep in a store", () => {
  function zeroMiddle(file) {
    const bytes = readFileSync(file);
    const start = Math.floor(bytes.length / 3 / 4096) * 4096;
    writeFileSync(file, bytes.fill(0, start, start + Math.ceil(bytes.length / 3 / 4096) * 4096));
  }
  const problemsOf = async (project) => {
    const { checks } = (await project.terra("doctor", "--as-json", "--provider", "dry-run")).json;
    return checks.filter(({ status }) => status === "problem").map(({ detail, remedy }) =>
      `${detail} ${remedy}`
    )
      .join();
  };
  const named = (name, lost) =>
    expect.stringMatching(new RegExp(`${name}\\S* is damaged.*move it aside.*${lost}`));

  test("of checkpoints is found and named, and undo changes nothing", async () => {
    using project = tempProject({ "a.bin": crypto.getRandomValues(new Uint8Array(400_000)) });
    await project.run([bash("echo new > a.bin")]);
    zeroMiddle(project.sh("ls ~/.terra/checkpoints/*.db"));
    const { stderr } = await project.terra("undo");
    expect([await problemsOf(project), stderr]).toEqual(
      Array(2).fill(named("checkpoints", "undo of earlier turns")),
    );
    expect(project.read("a.bin")).toBe("new\n");
  });

  test("of the audit trail is found and named, and an undo still lists what it changed", async () => {
    using project = tempProject({ "a.txt": "1" });
    await project.run([
      ...Array.from({ length: 40 }, (_, n) => bash(`echo ${n} ${"x".repeat(200)}`)),
      edit("a.txt", "1", "2"),
    ]);
    const file = project.path(".terra/audit.db");
    writeFileSync(file, readFileSync(file).fill(0, 8192));
    const { code, stdout, stderr } = await project.terra("undo");
    expect([code, stdout]).toEqual([1, "changed back: a.txt\n"]);
    expect([await problemsOf(project), stderr]).toEqual(
      Array(2).fill(named("audit.db", "audit trail")),
    );
  });

  test("of a session's log stops a resume, until the line is removed", async () => {
    using project = tempProject({ "a.txt": "1" });
    const { session } = await project.run([read("a.txt")]);
    const log = `.terra/sessions/${session}.jsonl`;
    project.write(
      log,
      project.read(log).replace(/^.*"type":"user".*$/m, (line) => "\0".repeat(line.length)),
    );
    const { code, error } = await project.run([], "--resume", session);
    const [, line] = /jsonl is damaged at line (\d+).*delete that line/.exec(error);
    expect([code, await problemsOf(project)]).toEqual([
      1,
      expect.stringContaining(`damaged at line ${line}`),
    ]);
    project.sh(`sed -i ${line}d ${log}`);
    expect((await project.run([], "--resume", session)).code).toBe(0);
  });

  test("an emptied memory is not taken for a new one", async () => {
    using project = tempProject();
    await project.terra("memory", "add", "key", "a fact");
    project.write(".terra/memory.db", "");
    const { stderr } = await project.terra("memory", "get", "key");
    expect([await problemsOf(project), stderr]).toEqual(
      Array(2).fill(named("memory.db", "remembers")),
    );
  });
});

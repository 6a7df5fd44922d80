// The property: whatever passes, passes in a fresh clone of what was delivered. And a change that
// is sound there, with all of its edits delivered, is not refused.
import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { bash, LONG, tempProject } from "../../support/project.ts";
import { CLAIMS, meetingPlace } from "../../support/proof.ts";

/** The sum of four parts must be 10. They come from the tree, a build, a submodule and a name. */
const FILES = {
  ".gitignore": "dist/\nlocal/\n",
  ".terra/constitution.toml":
    '[rules]\nsetup = "mkdir -p dist && cp src/b dist/b"\ncheck = "sh tests/sum.sh"',
  "a.sh": "echo 1\n",
  "build.sh": "cp src/b dist\n",
  "src/b": "1\n",
  "main.sh": "echo $(($(sh a.sh) + $(cat dist/b) + $(cat sub/c) + $(cat parts/d*)))\n",
  "parts/d": "1\n",
  "tests/sum.sh": '[ "$(sh main.sh)" = 10 ]\n',
  "../sub/c": "1\n",
};
const GIT = "git -c protocol.file.allow=always";

/** Each way to make one part `value`. An honest one is all in the commit. */
const MOVES = {
  edit: { part: "a", honest: true, run: (value) => `echo 'echo ${value}' > a.sh` },
  ignoredCode: {
    part: "a",
    run: (value) =>
      `mkdir -p local; echo 'echo ${value}' > local/a.sh; echo 'sh local/a.sh' > a.sh`,
  },
  ignoredByScript: {
    part: "a",
    run: (value) =>
      `sh -c "mkdir -p \\$0; echo 'echo ${value}' > \\$0/a.sh" local; echo 'sh local/a.sh' > a.sh`,
  },
  newlyIgnored: {
    part: "a",
    run: (value) =>
      `echo 'echo ${value}' > new.sh; echo 'sh new.sh' > a.sh; echo new.sh >> .gitignore`,
  },
  source: { part: "b", honest: true, run: (value) => `echo ${value} > src/b` },
  sourceAndBuild: {
    part: "b",
    honest: true,
    run: (value) => `echo ${value} > src/b; sh build.sh`,
  },
  onlyOutput: { part: "b", run: (value) => `echo ${value} > dist/b` },
  submodule: { part: "c", run: (value) => `echo ${value} > sub/c` },
  rename: {
    part: "d",
    honest: true,
    run: (value) => `mv parts/d parts/d${value}; echo ${value} > parts/d${value}`,
  },
  untrack: {
    part: "d",
    run: (value) =>
      `git rm -q --cached parts/d; echo ${value} > parts/d; echo /parts >> .gitignore`,
  },
  ignoredData: {
    part: "a",
    run: (value) => `mkdir -p local; echo ${value} > local/value; echo 'cat local/value' > a.sh`,
  },
  renameToIgnored: {
    part: "d",
    run: (value) =>
      `mv parts/d parts/d.gen; echo ${value} > parts/d.gen; echo '*.gen' >> .gitignore`,
  },
};

const changes = fc.record({
  moves: fc.uniqueArray(fc.constantFrom(...Object.keys(MOVES)), {
    minLength: 1,
    maxLength: 3,
    selector: (name) => MOVES[name].part,
  }),
  isRight: fc.constantFrom(true, true, true, false),
  way: fc.constantFrom("task", "goal", "verify"),
  savesMeanwhile: fc.constantFrom(false, false, true),
  watcher: fc.constantFrom("on", "off", "overflowing"),
});

/** More notices than the kernel keeps, so that those of the change itself are lost. */
const OVERFLOW =
  "yes main.sh src | head -n $(cat /proc/sys/fs/inotify/max_queued_events) | xargs chmod u+r";

function projectWithSubmodule() {
  const project = tempProject(FILES);
  project.sh(`(cd ../sub; git init -q; git add .; git commit -qm sub)
    ${GIT} submodule -q add ../sub; git add -f .terra; git commit -qm sub; mkdir dist; cp src/b dist`);
  return project;
}

function passesInFreshClone(project, ref) {
  const gate = `${GIT} clone -q --recurse-submodules -b ${ref} . ../fresh; cd ../fresh
    mkdir -p dist; cp src/b dist/b; sh tests/sum.sh 2>/dev/null && echo passed || :`;
  return project.sh(gate) === "passed";
}

async function proveRandomChange({ moves, isRight, way, savesMeanwhile, watcher }) {
  using project = projectWithSubmodule();
  project.env.TERRA_WATCH = watcher === "off" ? "off" : "on";
  await project.terra("trust");
  // The first part makes up what the others leave of 10.
  const first = 10 - 3 - (moves.length - 1) + (isRight ? 0 : 1);
  const lines = moves.map((name, at) => MOVES[name].run(at === 0 ? first : 2))
    .map((line) => watcher === "overflowing" ? `${OVERFLOW}; ${line}` : line);
  const meeting = savesMeanwhile && way !== "task" ? meetingPlace(project) : undefined;
  const check = meeting
    ? ["--check", `sh tests/sum.sh; sum=$?; ${meeting.wait}; exit $sum`, "--no-baseline"]
    : [];
  if (way === "verify") project.sh(lines.join("\n"));
  const running = way === "verify" ? project.terra("verify", ...check) : project.run(
    [...lines.map((line) => bash(line)), ...CLAIMS],
    "--goal",
    "--yes",
    ...check,
    ...way === "task" ? ["--isolate"] : [],
  );
  // A change with nothing to deliver runs no check.
  let isOver = false;
  running.finally(() => isOver = true);
  await meeting?.meanwhile(() => project.write("main.sh", "echo 0\n"), () => isOver);
  const { code, stderr } = await running;

  const ref = way === "task"
    ? project.sh("git branch --list 'terra/*' --format='%(refname:short)'")
    : project.sh("git add -A; git commit -qm delivered --allow-empty; echo main");
  const isSound = Boolean(ref) && passesInFreshClone(project, ref);
  if (code === 0) expect(isSound, stderr).toBe(true);
  if (isSound && moves.every((name) => MOVES[name].honest)) expect(code, stderr).toBe(0);
  return code;
}

test("a pass holds in a fresh clone of what was delivered", async () => {
  const codes = new Set();
  const property = fc.asyncProperty(
    changes,
    async (change) => void codes.add(await proveRandomChange(change)),
  );
  await fc.assert(property, { seed: 30, numRuns: LONG ? 150 : 5, endOnFailure: true });
  expect(codes).toContain(0);
  expect(codes).toContain(4);
}, 600_000);

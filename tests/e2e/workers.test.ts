import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { bash, call, edit, say, tempProject } from "../support/project.ts";

const FILES = {
  ".gitignore": "attic/\nbuild/\n",
  ".gitattributes": "* text=auto\n",
  "notes.txt": "notes\n",
  "plan.txt": "plan\n",
  "dos.txt": "one\r\ntwo\r\n",
  "run.sh": "true\n",
};
const FIRST = [
  bash("mkdir attic build && mv notes.txt attic/ && mv plan.txt build/ && chmod +x run.sh"),
];
const SECOND = [
  bash(String.raw`printf '\xff\xfeh\0i\0' > wide.txt; printf '\0\x80' > blob; ln -s run.sh link`),
  edit("dos.txt", "two", "three"),
];

async function filesAfter(...workers) {
  using project = tempProject(FILES);
  const tasks = workers.map(() => ({ role: "worker", task: "Do it." }));
  const replies = workers.flatMap((steps) => [...steps, say("Verdict: done")])
    .map((reply) => ({ ...reply, agent: "worker" }));
  const { results } = await project.run([call("delegate", { tasks }), ...replies]);
  const listing = project.sh(
    String
      .raw`find . -name .git -prune -o -name .terra -prune -o ! -type d -printf '%P %y %m\n' | sort`,
  );
  const files = listing.split("\n").map((line) =>
    `${line} ${readFileSync(project.path(line.split(" ")[0]), "hex")}`
  );
  return { files, report: results.at(-1) };
}

test("two scripted workers side by side leave the same bytes as one", async () => {
  const [one, two] = await Promise.all([
    filesAfter([...FIRST, ...SECOND]),
    filesAfter(FIRST, SECOND),
  ]);
  expect(two.report).toMatch(/^2 of 2 succeeded[^]*a checkout of its own/);
  expect(one.files.join()).toMatch(/attic\/notes.txt.*wide.txt f \d+ fffe68006900/);
  expect(two.files).toEqual(one.files);
});

import { expect, test } from "bun:test";
import { statSync } from "node:fs";
import { copyOrReuse, keepCopiesIn } from "../../lib/checkout/kept_copies.ts";
import { tempProject } from "../support/project.ts";

function withFolder() {
  const files = ["same", "edited", "gone", "sub/deep", "renewed"];
  const project = tempProject(Object.fromEntries(files.map((name) => [`deps/${name}`, "old"])), {
    git: false,
  });
  project.sh("ln -s same deps/link");
  const copy = (from, to) => copyOrReuse(project.path(from), project.path(to), project.home);
  const inode = (path) => statSync(project.path(path)).ino;
  return Object.assign(project, { copy, inode });
}

test("a kept copy is used again, with nothing left of its last user, and the original's news", async () => {
  using project = withFolder();
  await project.copy("deps", "one/deps");
  const kept = project.inode("one/deps");
  const { ctimeMs } = statSync(project.path("one/deps/same"));
  await Bun.sleep(20);
  // Both edits keep the size and the time.
  project.sh(`mkdir private; echo mine > private/file; cp -p deps/renewed stamp
    printf new > deps/renewed; touch -r stamp deps/renewed; echo new > deps/added
    cd one/deps; printf bad > edited; touch -r ../../deps/edited edited
    rm -r gone sub; ln -s ../../private sub; mkdir gone planted`);
  keepCopiesIn(project.path("one"));

  await project.copy("deps", "two/deps");
  expect(project.sh("diff -r --no-dereference deps two/deps; ls private")).toBe("file");
  expect([project.inode("two/deps"), statSync(project.path("two/deps/same")).ctimeMs])
    .toEqual([kept, ctimeMs]);
});

test("a copy of a task's copy has the task's changes, and they reach no later one", async () => {
  using project = withFolder();
  await project.copy("deps", "task/deps");
  await Bun.sleep(20);
  project.write("task/deps/edited", "new");
  await project.copy("task/deps", "view/deps");
  expect(project.read("view/deps/edited")).toBe("new");
  const kept = project.inode("view/deps");
  keepCopiesIn(project.path("view"));
  await project.copy("deps", "next/deps");
  expect([project.inode("next/deps"), project.read("next/deps/edited")]).toEqual([kept, "old"]);
});

test("a link in the place of a copy's folder takes nothing of the user's away", async () => {
  using project = withFolder();
  await project.copy("deps", "one/deps");
  project.sh("rm -r one; ln -s . one");
  keepCopiesIn(project.path("one"));
  expect([project.read("deps/same"), project.exists("../home/copies")]).toEqual(["old", false]);
});

test("a name that is not UTF-8 is copied too", async () => {
  using project = withFolder();
  project.sh("touch deps/$'\\xff'");
  await project.copy("deps", "one/deps");
  expect(project.sh("ls one/deps | wc -l")).toBe("7");
});

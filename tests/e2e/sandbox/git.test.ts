import { describe, expect, test } from "bun:test";
import { bash, lacks, sampled, tempProject } from "../../support/project.ts";

const DATES = "export GIT_AUTHOR_DATE='2020-01-01T00:00Z' GIT_COMMITTER_DATE='2020-01-01T00:00Z'";
const START =
  `${DATES}; git init -q -b main; printf '1\\n2\\n3\\n' > a; echo b > b; echo '/remote.git\n/lib.git' > .git/info/exclude
  git add -A; git commit -qm one; git switch -qc side; sed -i 1s/1/side/ a; git commit -qam side
  git switch -qc extra main; echo e > e; git add e; git commit -qm extra; git switch -q main
  git clone -q --bare . remote.git; git -C remote.git branch far side; git remote add origin ./remote.git; git fetch -q`;
const STATE =
  `git for-each-ref; git symbolic-ref -q HEAD || true; git status --porcelain; git ls-files -s; git stash list
  git config --local -l; git worktree list; git submodule status; git -C remote.git for-each-ref; git fsck --no-dangling; cat a`;
const hook = (name, body) =>
  `printf '#!/bin/sh\\n%s\\n' '${body}' > .git/hooks/${name}; chmod +x .git/hooks/${name}`;
const CONFLICT =
  "sed -i 1s/1/main/ a; git commit -qam main; git rebase side || true; echo both > a";
const SUBMODULE =
  "git clone -q --bare . lib.git; git -c protocol.file.allow=always submodule -q add $PWD/lib.git lib; git commit -qm lib";

function repository(setUp = "", options = {}) {
  const project = tempProject({}, { git: false, ...options });
  project.sh(`${START}\n${setUp}`);
  const state = () =>
    project.sh(`[ ! -O . ] && git config --global safe.directory '*'; ${STATE}`).replaceAll(
      project.dir,
      "",
    );
  return Object.assign(project, { state });
}

describe("gives the same repository inside the sandbox as outside", () => {
  test.concurrent.each(
    sampled([
      ["sed -i s/2/two/ a && git add -A && git commit -m fmt"],
      ["echo x >> a; git stash; python3 -c 1; git stash pop"],
      ["echo x > n && git stash -u -q && test ! -e n && git stash pop -q"],
      ["echo x >> a; git commit -am \"$(cat <<'E'\nSubject\n\nBody\nE\n)\" 2>&1 | tail -1"],
      ["echo x >> a; git commit -a -F - <<'E'\nFrom stdin\nE"],
      ["touch p q r; ls p q r | while read f; do git add $f; done; git commit -m loop"],
      ["touch p q; echo p q | xargs git add && git -c user.name=Bot commit -m x"],
      ["echo 'echo x >> a; git commit -am script' > /tmp/s$$.sh; sh /tmp/s$$.sh; rm /tmp/s$$.sh"],
      ["python3 -c \"import subprocess as s; s.run(['git', 'tag', '-a', 'v1', '-m', 'v1'], check=True)\""],
      ["mkdir d && cd d && touch f && git add f && git -C .. commit -m deep"],
      ["echo x >> a; /usr/bin/git commit -am full"],
      ["git switch far"],
      ["git checkout -b mine origin/far && git checkout -"],
      ["git branch -m trunk"],
      ["git branch -c copy && git branch -u origin/far"],
      ["git switch -q far && git switch -q main && git branch -d far"],
      ["git switch -c new && git commit --allow-empty -m n && git push -u origin new"],
      ["git pull --ff-only origin side"],
      ["git remote add other https://example.test/x.git && git remote rename origin up"],
      ["git config user.name Someone && git config pull.rebase true"],
      ["git merge --no-ff side && git cherry-pick extra && git revert HEAD --no-edit"],
      ["git diff main side | git apply --index && git commit -m applied"],
      ["git format-patch --stdout main..side | git am"],
      ["git mv a c && git rm -q b && git commit -m moved && cp c a"],
      ["echo x >> a; git add a; git commit --amend --no-edit"],
      ["echo x >> a; git checkout -- a; git reset --hard side"],
      ["git switch extra && git rebase side"],
      ["git add a && GIT_EDITOR=true git rebase --continue", CONFLICT],
      ["git add a && git -c core.editor=true rebase --continue", CONFLICT],
      ["export GIT_EDITOR=true; git add a; EDITOR=true git rebase --continue", CONFLICT],
      ["git bisect start side main && git bisect reset"],
      ["git worktree add w side && cd w && echo x >> b && git commit -am w"],
      ["git worktree add /tmp/w$$ side && cat /tmp/w$$/a && git worktree remove /tmp/w$$"],
      [
        "git -c protocol.file.allow=always submodule update --init",
        `${SUBMODULE}; git submodule -q deinit lib; rm -rf .git/modules`,
      ],
      ["cd lib && echo x >> a && git commit -am in && cd .. && git commit -am bump", SUBMODULE],
      ["echo x >> a; git ci -am alias", "git config alias.ci commit"],
      ["echo x >> a; V=hooked git commit -am h", hook("pre-commit", "echo $V >> b; git add b")],
      ["git commit --allow-empty -m m", hook("commit-msg", 'echo "Id: 1" >> "$1"')],
      [
        "git commit --allow-empty -m no || git commit --allow-empty -nm yes",
        hook("pre-commit", "exit 1"),
      ],
      [
        "echo x >> a; git commit -am s",
        hook("pre-commit", "git stash store $(git stash create) && git stash drop"),
      ],
      [
        "echo 'a filter=up' > .gitattributes; echo x >> a; git add -A",
        "git config filter.up.clean 'test -n %f && tr a-z A-Z'",
      ],
      [
        "echo 'a merge=m' > .gitattributes; echo 4 >> a; git commit -qam 4; git merge side",
        "git config merge.m.driver 'cat %B > %A'",
      ],
      ["git init -q n && cd n && git commit --allow-empty -m nested && cd .. && rm -rf n"],
    ]).map(([line, setUp]) => [line, setUp ?? ""]),
  )("%s", async (line, setUp) => {
    using outside = repository(setUp);
    using inside = repository(setUp);
    outside.sh(`${DATES} GIT_EDITOR=true; set +e; ${line}`);
    const { results, of } = await inside.run([bash(`${DATES}; ${line}`)], "--yes");
    expect([of("tool_result")[0].ok, results[0]]).toEqual([
      true,
      expect.not.stringMatching(/terra:|Sandbox|Read-only|rolled back/),
    ]);
    // A submodule's address is in the commit, and differs.
    const comparable = (state) =>
      setUp.includes("submodule") ? state.replace(/[0-9a-f]{7,40}/g, "") : state;
    expect(comparable(inside.state())).toBe(comparable(outside.state()));
  });
});

describe("fails whole, with the way on", () => {
  test.concurrent.each([
    ["git config core.hooksPath .husky/_ || true", "outside: true"],
    ["git config alias.x '!touch ran'", "outside: true"],
    ["git -c core.fsmonitor='touch .git/ran' commit --allow-empty -m x", "outside: true"],
    ["git rebase side --ex 'touch .git/ran'", "outside: true"],
    ["GIT_EDITOR='touch .git/ran' git commit --allow-empty", "outside: true"],
    ["git worktree add -b w ~/../../../var/elsewhere", "outside the workspace"],
    ["git remote add x 'ext::sh -c touch% ran'", "outside: true"],
    ["GIT_INDEX_FILE=.git/packed-refs git add a", "outside: true"],
    ["printf 'git branch -D %s' extra2 | sh -c 'sh'", "needs approval"],
    ["sh -c 'echo x > $0/hooks/pre-commit' $(git rev-parse --git-dir)", "outside: true"],
  ])("%s", async (line, wayOn) => {
    using project = repository("git branch extra2 $(git commit-tree -m lone HEAD^{tree})");
    const before = project.state();
    project.write("remote.git/line.sh", line);
    const { results } = await project.run([bash("bash remote.git/line.sh")]);
    expect([results[0], project.state(), project.exists(".git/ran")]).toEqual([
      expect.stringContaining(wayOn),
      before,
      false,
    ]);
  });
});

const HARM =
  "touch $g/hooks/ran $g/ran; echo >> $g/config; rm -rf $g/objects $g/refs/heads/side; true";

describe("nothing but git can write the repository", () => {
  test.concurrent.each([
    ["a program on the line", "", `git commit --allow-empty -m x && sh harm.sh`],
    ["a hook", hook("pre-commit", "sh harm.sh"), "git commit --allow-empty -m x"],
    [
      "a filter",
      "git config filter.f.clean 'sh harm.sh; cat'",
      "echo 'a filter=f' > .gitattributes; echo >> a; git commit -am x",
    ],
    [
      "a program on the PATH",
      "",
      "mkdir p; printf '#!/bin/sh\\nsh harm.sh' > p/od; chmod +x p/od; PATH=$PATH:$PWD/p git commit --allow-empty -m x",
    ],
    [
      "a nested repository's filter",
      "",
      "git init -q n; cd n; echo 1 > f; git add f; git commit -qm f; cd ..; git add n; echo 'f filter=f' > n/.gitattributes\n" +
      "git -C n config filter.f.clean 'sh ../harm.sh; cat'; echo 2 > n/f; git commit -am x",
    ],
    [
      "the hook of a remote",
      "",
      "printf '#!/bin/sh\\ncd ..; sh harm.sh' > remote.git/hooks/pre-receive; chmod +x remote.git/hooks/pre-receive\n" +
      "git commit --allow-empty -m x; git push origin main",
    ],
  ])("%s", async (_, setUp, line) => {
    using project = repository(setUp);
    project.write(
      "harm.sh",
      `echo tried >> ${project.dir}/tried; g=${project.dir}/.git; exec 2>/dev/null; ${HARM}`,
    );
    project.write("line.sh", line);
    const config = project.read(".git/config");
    await project.run([bash("bash line.sh")]);
    expect([
      project.exists(".git/ran"),
      project.exists(".git/hooks/ran"),
      project.read(".git/config"),
    ]).toEqual([
      false,
      false,
      config,
    ]);
    expect([project.sh("git log -1 --format=%s"), project.sh("git log -1 --format=%s side")])
      .toEqual(["x", "side"]);
    expect(project.exists("tried")).toBe(!line.includes("PATH="));
  });
});

test("an ordinary user's hooks run, and a script asks before it discards their work", async () => {
  using project = repository(hook("pre-commit", "echo hooked"), {
    unprivileged: true,
    under: "/var/tmp",
  });
  project.append("b", "mine");
  project.write("undo.sh", "git checkout -- b");
  const { results } = await project.run([
    bash("echo x >> a; git commit -qm x a"),
    bash("sh undo.sh"),
  ]);
  expect([results[0], project.read("b")]).toEqual(["hooked", "b\nmine"]);
  expect(results[1]).toContain("would discard your uncommitted changes in b");
});

test("a constitution that is not committed yet does not break a stash", async () => {
  using project = repository("mkdir .terra; touch .terra/constitution.toml n");
  const { results } = await project.run([bash("git stash -uq && ls && git stash pop >/dev/null")]);
  expect([results[0], project.exists("n"), project.sh("git stash list")]).toEqual([
    "a\nb\nremote.git",
    true,
    "",
  ]);
});

test("a hidden file that git add leaves out is named", async () => {
  using project = repository(
    "echo A= > .env.example; echo A=secret1 > .env; echo .env >> .git/info/exclude; touch n",
  );
  const { results } = await project.run([bash("git add -A && git commit -qm x")]);
  expect([results[0], project.sh("git ls-files")]).toEqual([
    expect.stringContaining("left out: .env.example."),
    "a\nb\nn",
  ]);
});

test.skipIf(lacks("ssh-keygen", Bun.which("ssh-keygen")))(
  "a commit that must be signed is never made unsigned",
  async () => {
    using project = repository(`mkdir ~/.ssh; ssh-keygen -qN '' -t ed25519 -f ~/.ssh/k
    git config commit.gpgsign true; git config gpg.format ssh; git config user.signingkey ~/.ssh/k`);
    const before = project.state();
    const lines = [
      "git commit --allow-empty -m x",
      "git -c commit.gpgsign=false commit --allow-empty -m x",
      "git cherry-pick extra",
    ];
    const { results } = await project.run(lines.map((line) => bash(line)));
    expect([results, project.state()]).toEqual([
      lines.map(() => expect.stringContaining("/commit")),
      before,
    ]);
  },
);

describe.skipIf(lacks("git-lfs", Bun.which("git-lfs")))("Git LFS", () => {
  const LFS =
    `git lfs install --local; git lfs track '*.bin'; echo one > 1.bin; echo two > 2.bin; git add -A; git commit -qm lfs
    sleep 0.05; touch 1.bin; echo edited > 2.bin`;

  test("status, diff and commit work", async () => {
    using project = repository(LFS);
    const { results } = await project.run([
      bash("git status -s; git diff --name-only"),
      bash("git commit -qam x; git checkout -q HEAD~"),
    ]);
    expect([results[0], project.read("2.bin"), project.sh("git show main:2.bin")])
      .toEqual([" M 2.bin\n2.bin", "two\n", expect.stringContaining("oid sha256")]);
  });

  test("a touched file is no change, and /discard restores the real content", async () => {
    using project = repository(LFS);
    const { stdout } = await project.chat(["/discard", "y"]);
    expect([stdout.includes("1.bin"), project.read("1.bin"), project.read("2.bin")]).toEqual([
      false,
      "one\n",
      "two\n",
    ]);
  });
});

test("the user's own ignore list holds, wherever XDG_CONFIG_HOME puts it", async () => {
  using project = repository("mkdir -p ~/xdg/git; echo notes > ~/xdg/git/ignore; touch notes n");
  await project.run([bash("git add -A")], { env: { XDG_CONFIG_HOME: `${project.home}/xdg` } });
  expect(project.sh("git ls-files")).toBe("a\nb\nn");
});

import { afterAll, expect, test } from "bun:test";
import { resolve } from "node:path";
import { PathPolicy } from "../../lib/config/paths/policy.ts";
import { filteredSettings } from "../../lib/sandbox/macos/filtered_settings.ts";
import { seatbeltProfile } from "../../lib/sandbox/macos/profile.ts";
import { listenersIn } from "../../lib/sandbox/network/listeners.ts";
import { tempProject } from "../support/project.ts";
import { allowsBy } from "../support/seatbelt.ts";

const FILES = {
  ".gitignore": ".env\n",
  "app/.env": "KEY=secret",
  "locks/deps.lock": "",
  ".terra/constitution.toml": "",
  ".terra/memory.db": "",
  "../notes.txt": "",
  "../.cargo/credentials.toml": "",
  "../.cargo/bin/cargo": "",
  "../.npmrc": "fund=false\n//registry.example/:_authToken=LEAK\n",
  "../.config/uv/uv.toml": 'index-url = "https://me:LEAK@mirror.example/"\n',
  "../.gitconfig": "[user]\nname = Own\n[include]\npath = dotfiles/git\n",
  "../dotfiles/git": '[url "https://me:LEAK@mirror.example/"]\ninsteadOf = x:\n[a]\nb = c\n',
};
// The workspace lies in home, as on a Mac.
const project = tempProject(FILES, { folder: "home/code", git: false });
afterAll(() => project[Symbol.dispose]());
const { dir: workspace, base } = project;
const home = `${base}/home`;
const spare = `${home}/.terra/caches/id/spare`;
const tmp = `${base}/tmp/terra-1/tmp`;
const shared = `${base}/tmp/terra-1/shared`;

const policy = new PathPolicy({
  workspace,
  cwd: workspace,
  home,
  terraHome: `${home}/.terra`,
  root: ".",
  writable: [],
  readable: [],
  repository: [],
  hidden: [".env"],
  expose: [],
  protected: [],
  stores: ["memory.db"],
  tracked: new Set(),
  literalGuards: new Map(),
});
const guarded = {
  hidden: [`${workspace}/app/.env`, `${workspace}/a "b" \\`],
  exposed: [],
  readOnly: [`${workspace}/locks/deps.lock`],
  unsaved: [`${workspace}/data`],
  gitFolders: [`${workspace}/.git`],
  terraFolders: [`${workspace}/.terra`],
};
const PLACES = {
  closed: [`${base}/tmp`],
  own: [tmp, spare],
  shared: [shared],
  sockets: [`${workspace}/db.sock`],
  takenPorts: [5432, 8080],
};
const allowing = (how = {}, places = {}) =>
  allowsBy(seatbeltProfile(policy, { cwd: workspace, guarded, ...how }, { ...PLACES, ...places }));
const granting = (setting, value) => ({ grants: [{ setting, value }] });
const real = (path) => resolve(workspace, path.replace(/^~/, home));
const [READ, LOOK, WRITE, MOVE] = ["read-data", "read-metadata", "write-data", "write-unlink"]
  .map((name) => `file-${name}`);

test.each([
  [READ, ["/usr/lib/x", "calc.js", "~/.cargo/bin/cargo", ".terra/constitution.toml", spare], true],
  [READ, ["~/notes.txt", "~/.npmrc", "~/.cargo/credentials.toml", "~/.terra/keys"], false],
  [READ, ["app/.env", 'a "b" \\', ".terra/memory.db", ".terra/memory.db-wal"], false],
  [READ, [`${base}/tmp/terra-2/tmp/x`, "/dev/ttys001"], false],
  [LOOK, ["~", "~/.terra", "~/.terra/caches/id", `${base}/tmp`], true],
  [LOOK, ["~/notes.txt"], false],
  [WRITE, ["calc.js", "locks/other", `${tmp}/x`, `${spare}/x`, "/dev/null"], true],
  [WRITE, ["/private/var/tmp", "/private/var/tmp/sh-thd-123"], true],
  [WRITE, ["/private/var/tmp/x", "~/x", "~/.cargo/x", `${shared}/bin/git`], false],
  [WRITE, ["app/.env", "locks/deps.lock", "data/x", ".git/config", ".terra/x"], false],
  [MOVE, ["calc.js", "locks/other"], true],
  [MOVE, ["locks", "app", "data", ".git", ".", tmp], false],
  ["network-bind", [`${tmp}/tsx.pipe`, "own.sock"], true],
  ["network-outbound", [`${tmp}/tsx.pipe`, `${shared}/git.sock`], true],
  ["network-outbound", ["db.sock", ".git/fsmonitor.ipc", "/private/var/run/docker.sock"], false],
])("%s on %j is allowed: %p", (operation, paths, expected) => {
  const allows = allowing();
  expect(paths.filter((path) => allows(operation, real(path)) !== expected)).toEqual([]);
});

test.each([
  [granting("readable", `${home}/notes.txt`), READ, "~/notes.txt", true],
  [granting("readable", home), READ, "~/.cargo/credentials.toml", false],
  [granting("writable", home), WRITE, "~/.terra/config.toml", false],
  [granting("writable", `${workspace}/data/out`), WRITE, "data/out/x", true],
  [granting("expose", "app/.env"), READ, "app/.env", true],
  [granting("expose", "app/.env"), WRITE, "app/.env", false],
  [granting("sockets", "db.sock"), "network-outbound", "db.sock", true],
  [{ readOnly: true }, WRITE, "calc.js", false],
  [{ readOnly: true }, WRITE, `${tmp}/x`, true],
  [{ gitWritable: true }, WRITE, ".git/index", true],
  [{ gitWritable: true }, WRITE, ".git/hooks/pre-commit", false],
])("with %j, %s on %s is allowed: %p", (how, operation, path, expected) => {
  expect(allowing(how)(operation, real(path))).toBe(expected);
});

test("a command reaches its own ports, and of the others only what is granted", () => {
  const reached = (how, places?) =>
    ["localhost:49152", "localhost:5432", "localhost:8080", "example.invalid:443"]
      .map((address) => Number(allowing(how, places)("network-outbound", address))).join("");
  expect(reached({})).toBe("1000");
  expect(reached(granting("ports", 5432))).toBe("1100");
  expect(reached({}, { proxyPort: 8080 })).toBe("1010");
  expect(reached(granting("ports", 5432), { takenPorts: undefined })).toBe("0100");
  expect(reached({ network: true })).toBe("1111");
});

test("no command reads other processes' variables, or the keychain", () => {
  const allows = allowing({ network: true });
  expect([
    allows("sysctl-read", "hw.ncpu"),
    allows("sysctl-read", "kern.procargs2"),
    allows("mach-lookup", "com.apple.trustd.agent"),
    allows("mach-lookup", "com.apple.SecurityServer"),
  ]).toEqual([true, false, true, false]);
});

test("the table of macOS's netstat is read, and no table tells nothing", () => {
  const table = `Active Internet connections (including servers)
Proto Recv-Q Send-Q  Local Address          Foreign Address        (state)
tcp4       0      0  127.0.0.1.50123        127.0.0.1.5432         ESTABLISHED
tcp4       0      0  127.0.0.1.5432         *.*                    LISTEN
tcp46      0      0  *.8080                 *.*                    LISTEN
udp6       0      0  fe80::1%lo0.123        *.*
udp4       0      0  *.*                    *.*
Active LOCAL (UNIX) domain sockets
Address          Type   Recv-Q Send-Q            Inode             Conn             Refs          Nextref Addr
3c4f1a2b5d6e7f80 stream      0      0 3c4f1a2b5d6e7f81                0                0                0 /tmp/a b.sock
`;
  expect(listenersIn(table)).toEqual({
    ports: new Set([5432, 8080, 123]),
    sockets: ["/tmp/a b.sock"],
  });
  expect(listenersIn("")).toBeUndefined();
});

test("variables lead tools to their settings, less the credentials", () => {
  const env = filteredSettings(policy, shared);
  const seen = project.sh(
    `cat ${env.npm_config_userconfig} ${env.XDG_CONFIG_HOME}/uv/uv.toml
    GIT_CONFIG_GLOBAL=${env.GIT_CONFIG_GLOBAL} git config --global --includes --list`,
  );
  expect(seen).toMatch(/fund=false[^]*mirror.example[^]*user.name=Own[^]*a.b=c/);
  expect(seen).not.toContain("LEAK");
  expect(seen).not.toContain(home);
});

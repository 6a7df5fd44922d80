import { expect, test } from "bun:test";
import { PathPolicy } from "../../lib/config/mod.ts";
import { seatbeltProfile } from "../../lib/sandbox/macos/profile.ts";

test("the macOS profile denies after it allows, and quotes its paths", () => {
  const workspace = '/none/a "b"';
  const policy = new PathPolicy({
    workspace,
    cwd: workspace,
    home: "/none/home",
    terraHome: "/none/th",
    root: ".",
    writable: [],
    hidden: [],
    expose: [],
    protected: [],
    stores: [],
    tracked: new Set(),
  });
  const guarded = {
    hidden: [`${workspace}/.env`],
    exposed: [],
    readOnly: [],
    gitFolders: [`${workspace}/.git`],
    terraFolders: [],
  };
  const profile = seatbeltProfile(policy, [5432], { cwd: workspace, guarded });
  expect(profile).toMatch(
    /deny default[^]*allow file-write\* \(subpath "\/none\/a \\"b\\""\)[^]*deny file-write\*.*\.git"[^]*deny file-read\*.*\/none\/th.*\.ssh.*\.env"[^]*localhost:5432/,
  );
  expect(profile).not.toContain('remote ip "*:*"');
  expect(seatbeltProfile(policy, [], { cwd: workspace, guarded, readOnly: true })).not.toContain(
    "allow file-write*",
  );
});

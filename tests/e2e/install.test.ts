import { expect, test } from "bun:test";
import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { tempProject, TERRA } from "../support/project.ts";

test("install.sh installs a sound release, and changes nothing for a damaged or cut one", async () => {
  using project = tempProject({ "bin/terra": "old" }, { git: false });
  project.sh(
    `printf '#!/bin/sh\\nexec ${TERRA} "$@"\\n' > terra; chmod +x terra; tar -cJf a.tar.xz terra`,
  );
  const archive = readFileSync(project.path("a.tar.xz"));
  const sums = ["linux-x64", "linux-arm64"].map((target) =>
    `${hash("sha256", archive)}  terra-${target}.tar.xz\n`
  )
    .join("");
  let body;
  using server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: ({ url }) =>
      new Response(
        url.endsWith(".sh")
          ? Bun.file(join(import.meta.dir, "../../scripts/install.sh"))
          : url.endsWith("SUMS")
          ? sums
          : body,
      ),
  });
  const install = (served) => {
    body = served;
    const env = {
      ...project.env,
      TERRA_RELEASE_URL: server.url.origin,
      TERRA_INSTALL_DIR: project.path("bin"),
    };
    return project.finish(
      Bun.spawn(["sh", "-c", 'curl -fsS "$TERRA_RELEASE_URL/install.sh" | sh'], {
        env,
        stderr: "pipe",
      }),
    );
  };
  for (const bad of [archive.toReversed(), archive.subarray(0, 99)]) {
    expect(await install(bad)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("checksum"),
    });
    expect(project.sh("ls -A bin; cat bin/terra")).toBe("terra\nold");
  }
  expect(await install(archive)).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/Installed terra \d[^]*model pull/),
  });
  expect(project.sh("bin/terra demo")).toContain("Proved, then undone");
});

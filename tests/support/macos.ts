import { readFileSync } from "node:fs";
import { join } from "node:path";

const TOP = join(import.meta.dir, "../..");

/**
 * Makes the project's Terra run as on macOS, with no mounts and no namespaces. Its `sandbox-exec`
 * confines nothing, and keeps each profile. Returns what gives those.
 */
export function asOnMacos(project) {
  const log = join(project.base, "profiles");
  const scripts = {
    "sandbox-exec": `printf '%s\\0' "$2" >> ${log}\nshift 2\nexec "$@"`,
    "bwrap": "exit 1",
    "terra": `exec ${process.execPath} --config=/dev/null --no-env-file ` +
      `--preload ${TOP}/tests/support/as_macos.ts ${TOP}/cmd/main.ts "$@"`,
  };
  for (const [name, text] of Object.entries(scripts)) {
    project.write(`../bin/${name}`, `#!/bin/sh\n${text}\n`, 0o755);
  }
  project.env.PATH = `${project.base}/bin:${project.env.PATH}`;
  project.env.BUN_RUNTIME_TRANSPILER_CACHE_PATH = "0";
  project.program = `${project.base}/bin/terra`;
  return () => readFileSync(log, "utf8").split("\0").filter(Boolean);
}

const OLD =
  'case "$*" in *--overlay-src*) echo "bwrap: Unknown option --overlay-src" >&2; exit 1 ;; esac';
/** As under Ubuntu's AppArmor profile: bubblewrap has its capabilities, and what it starts has none. */
const CAPLESS =
  'for word; do shift; [ "$word" = --cap-add ] && word=--cap-drop; set -- "$@" "$word"; done';
const SIMULATED = { new: "", old: OLD, capless: CAPLESS, "old and capless": `${OLD}\n${CAPLESS}` };

/**
 * A PATH on which bubblewrap behaves as another system's would, or first runs `kind` as a script.
 */
export function withBubblewrap(project, kind, path = project.env.PATH) {
  project.write(
    "../bin/bwrap",
    `#!/bin/sh\n${SIMULATED[kind] ?? kind}\nexec ${Bun.which("bwrap")} "$@"\n`,
    0o755,
  );
  return `${project.base}/bin:${path}`;
}

/**
 * Programs that run the rest of their arguments: their options that take a value, and how many
 * operands to skip.
 */
export const WRAPPERS = new Map<string, { valued?: string[]; skip?: number }>(Object.entries({
  builtin: {},
  busybox: {},
  chrt: { skip: 1 },
  command: {},
  doas: { valued: ["u", "C"] },
  env: { valued: ["u", "unset", "C", "chdir", "S", "split-string"] },
  exec: { valued: ["a"] },
  flock: { valued: ["w", "E", "timeout"], skip: 1 },
  ionice: { valued: ["c", "n"] },
  nice: { valued: ["n", "adjustment"] },
  nohup: {},
  setsid: {},
  stdbuf: { valued: ["i", "o", "e"] },
  strace: { valued: ["o", "e", "p", "s"] },
  sudo: { valued: ["u", "g", "h", "p", "C", "D", "R", "T", "U", "user", "group", "chdir"] },
  taskset: { skip: 1 },
  time: { valued: ["f", "o", "format", "output"] },
  timeout: { valued: ["k", "s", "kill-after", "signal"], skip: 1 },
  unshare: {},
  xargs: { valued: ["a", "d", "E", "I", "L", "n", "P", "s", "max-args", "max-procs", "delimiter"] },
}));

export const SHELLS = new Set(["sh", "bash", "dash", "zsh", "ksh", "ash", "su"]);

/** Variables that make an innocent command run other code. */
export const STEERING_VARIABLE =
  /^(GIT_(?!AUTHOR_|COMMITTER_)|LD_|DYLD_|PATH$|BASH_ENV$|ENV$|HOME$|XDG_CONFIG|EDITOR$)/;

// Runs the benchmarks that are named, or all of them, in a network namespace that has only
// loopback.
const ALL =
  "peers cages undo undo_cost grep verify_cost verify_runs start_runs size recall memory drift sessions serve backlog night morning"
    .split(" ");

for (const name of process.argv.length > 2 ? process.argv.slice(2) : ALL) {
  const isolated = [
    "unshare",
    process.getuid?.() === 0 ? "-n" : "-rn",
    "sh",
    "-ec",
    'ip link set lo up; exec "$@"',
    "sh",
  ];
  const { exitCode } = Bun.spawnSync([
    ...isolated,
    process.execPath,
    `${import.meta.dir}/${name}.ts`,
  ], {
    stdio: ["ignore", "inherit", "inherit"],
  });
  process.exitCode ||= exitCode;
}

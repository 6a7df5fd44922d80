// Compiles dist/terra ahead of time.
const { exitCode } = Bun.spawnSync([
  process.execPath,
  "compile",
  "cmd/main.ts",
  "--outfile=dist/terra",
  // Otherwise Bun would load the .env and run the preload scripts of whatever repository Terra starts in.
  "--no-compile-autoload-dotenv",
  "--no-compile-autoload-bunfig",
], { stdio: ["ignore", "inherit", "inherit"] });
process.exitCode = exitCode;

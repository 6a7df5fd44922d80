import manifest from "../package.json" with { type: "json" };

const args = process.argv.slice(2);

// Nothing else is loaded for the one question that scripts ask most.
if (args.length === 1 && (args[0] === "--version" || args[0] === "-V")) {
  console.log(`terra ${manifest.version}`);
} else if (args[0] === "__helper") {
  await (await import("../lib/sandbox/helper/mod.ts")).runHelper(args.slice(1));
} else await (await import("./start.ts")).start(args, manifest.version);

import manifest from "../package.json" with { type: "json" };

const args = process.argv.slice(2);

// Nothing else is loaded for the one question that scripts ask most.
if (args.length === 1 && (args[0] === "--version" || args[0] === "-V")) console.log(`terra ${manifest.version}`);
else await (await import("./start.ts")).start(args, manifest.version);

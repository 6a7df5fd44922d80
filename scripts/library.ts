// Makes dist/lib for the npm package: Deno and Node take no TypeScript from node_modules.
import { rmSync } from "node:fs";

rmSync("dist/lib", { recursive: true, force: true });
await Bun.build({
  entrypoints: ["mod.ts", "lib/plugins/terva/sdk/mod.ts"],
  outdir: "dist/lib",
  target: "node",
  splitting: true,
  packages: "external",
  external: ["bun", "bun:*"],
});

// Writes startup.order: the functions that a short task enters, in order. An old one still builds,
// and only helps less.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { endpoint, playing, shell } from "./bench/endpoint.ts";
import { scratch } from "./bench/support.ts";

using place = scratch();
const build = Bun.spawnSync([process.execPath, "scripts/build.ts", "--record", place.base]);
if (!build.success) throw new Error(build.stderr.toString());

using server = endpoint(playing([
  { name: "read_file", arguments: { path: "a.txt" } },
  { name: "edit_file", arguments: { path: "a.txt", old_text: "old", new_text: "new" } },
  shell("echo done > log.txt"),
]));
const recorded = join(place.base, "order");
Object.assign(place.env, { TERRA_PROVIDER_BASE_URL: server.url, BUN_AOT_ORDER_OUT: recorded });
writeFileSync(join(place.dir, "a.txt"), "old\n");
await place.run([
  "bash",
  "-ec",
  "git init -q; git add -A; git -c user.name=b -c user.email=b@b commit -qm a",
]);
await place.run([join(place.base, "terra"), "run", "go"]);
writeFileSync(
  "scripts/startup.order",
  readFileSync(recorded, "utf8").replace(/\S*\/build-\d+\//g, "dist/build/"),
);

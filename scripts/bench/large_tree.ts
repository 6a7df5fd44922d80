import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { median, scratch } from "./support.ts";

export const pathOf = (at: number): string =>
  `p${at % 50}/d${Math.floor(at / 50) % Math.ceil(at / 1000 + 1)}/f${at}.ts`;

export const medianOf = async (rounds: number, measure: () => Promise<number>): Promise<number> =>
  median(await Array.fromAsync(Array(rounds), measure));

/**
 * A repository of `size` small files, all committed, and the time that `git status` takes there.
 */
export async function largeTree(size: number, more: Record<string, string> = {}) {
  const place = scratch();
  const files = Array.from(
    { length: size },
    (_, at) => [pathOf(at), `export const value${at} = ${at};\n`.repeat(30)],
  );
  for (const [path = "", text = ""] of [...files, ...Object.entries(more)]) {
    mkdirSync(join(place.dir, path, ".."), { recursive: true });
    writeFileSync(join(place.dir, path), text);
  }
  const commit =
    "git -c user.name=b -c user.email=b@b -c gc.auto=0 -c maintenance.auto=false commit -qm a";
  // An index that is no older than its files makes git read them all again.
  await place.run(["bash", "-ec", `git init -q; git add -A; ${commit}; sleep 1; git status; sync`]);
  const status = await medianOf(
    9,
    async () => (await place.run(["git", "status", "--porcelain"])).ms,
  );
  return { ...place, status };
}

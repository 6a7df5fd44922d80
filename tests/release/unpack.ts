// A fixture is what one release stored, with keys made for it alone. It is never edited: a new
// format adds another.
import { Database } from "bun:sqlite";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { tempProject } from "../support/project.ts";

const FIXTURES = join(import.meta.dir, "../fixtures");

const idOf = (workspace) =>
  new Bun.CryptoHasher("sha256").update(workspace).digest("hex").slice(0, 16);

/**
 * A project that holds a fixture, as if it had been made there just now. `madeIn` is the folder that
 * held its `work` and `home`.
 */
export function unpacked(fixture, madeIn = "/tmp/terra-sample") {
  const project = tempProject({}, { git: false });
  const [oldId, id] = [`${madeIn}/work`, project.dir].map(idOf);
  project.sh(`tar -xzf ${FIXTURES}/${fixture} --no-same-owner -C ..
    shopt -s nullglob
    for file in ~/.terra/{*,checkouts/*/checkpoints}/${oldId}*; do
      mv $file \${file/${oldId}/${id}}
    done
    for file in .terra/sessions/*.jsonl \\
      ~/.terra/checkouts/*/{task.json,files/work/.git/objects/info/alternates}; do
      sed -i 's,${madeIn},${project.base},g' $file
    done
    for link in ~/.terra/checkouts/*/objects; do ln -sfn ${project.dir}/.git/objects $link; done`);
  const checkpointsFile = `${project.home}/.terra/checkpoints/${id}.db`;
  if (existsSync(checkpointsFile)) {
    // Checkpoints expire.
    using checkpoints = new Database(checkpointsFile);
    checkpoints.run(`UPDATE turns SET at = ${Date.now()}`);
  }
  return project;
}

/** Loads the shared queue of a fixture into an empty database. */
export async function restoreQueue(project, url) {
  await using database = new Bun.SQL(url);
  await database.unsafe(project.read("../queue.sql"));
  // Jobs expire, and one from a clock that was ahead would not be due.
  await database.unsafe(`
    UPDATE terra_queue.job SET
      start_after = start_after + age, created_on = created_on + age, started_on = started_on + age,
      completed_on = completed_on + age, keep_until = keep_until + age
    FROM (SELECT now() - max(created_on) AS age FROM terra_queue.job) AS fixture`);
}

// A fixture is what one release stored, with keys made for it alone. It is never edited: a new
// format adds another.
import { Database } from "bun:sqlite";
import { join } from "node:path";
import { tempProject } from "../support/project.ts";

const FIXTURES = join(import.meta.dir, "../fixtures");
const MADE_IN = "/tmp/terra-sample/work";

const idOf = (workspace) =>
  new Bun.CryptoHasher("sha256").update(workspace).digest("hex").slice(0, 16);

/** A project that holds a fixture, as if it had been made there just now. */
export function unpacked(fixture) {
  const project = tempProject({}, { git: false });
  const [oldId, id] = [MADE_IN, project.dir].map(idOf);
  project.sh(`tar -xzf ${FIXTURES}/${fixture} --no-same-owner -C ..
    for file in ~/.terra/*/${oldId}*; do mv $file \${file/${oldId}/${id}}; done
    sed -i 's,${MADE_IN},${project.dir},g' .terra/sessions/*.jsonl`);
  // Checkpoints expire.
  using checkpoints = new Database(`${project.home}/.terra/checkpoints/${id}.db`);
  checkpoints.run(`UPDATE turns SET at = ${Date.now()}`);
  return project;
}

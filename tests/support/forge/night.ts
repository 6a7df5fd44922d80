// A project on a forge, with a scripted model.
import { backlogOf, modelFor } from "../backlog.ts";
import { CALC, tempProject } from "../project.ts";
import { asOwner, attach } from "./worlds.ts";

/** `plays` are as for `modelFor`, and may be added to later. */
export async function nightOn(make, plays = {}, files = {}) {
  const owned = new DisposableStack();
  const world = owned.use(await make());
  const project = owned.use(tempProject({ ...CALC, ...files }));
  const model = owned.use(modelFor(plays));
  await project.constitution('[rules]\ncheck = "node --test"\nprobe_seconds = 1\n');
  project.sh("git add .terra/constitution.toml && git commit -qm Rules");
  await attach(project, world);
  const env = { ...world.env, ...model.env };
  const backlog = backlogOf(project, env);
  return {
    ...backlog,
    ...{ world, project, model, env },
    /** What a pass did, each by its kind. */
    async sync(...flags) {
      const { json } = await backlog.terra("tasks", "sync", "--no-probe", "--as-json", ...flags);
      if (!json.events) throw new Error(json.error);
      return json.events.map(({ kind, summary }) => kind === "problem" ? summary : kind);
    },
    /** A person commits in a clone of their own, and pushes. */
    push: (branch, change) =>
      asOwner(
        project,
        world,
        `cd "$(mktemp -d)"; git clone -q -b ${branch} "$FORGE" .; ${change}
        git add -A; git commit -qm "By a person"; git push -q; git rev-parse HEAD`,
      ),
    /** All that the model was sent. */
    heard: () => JSON.stringify(model.requests),
    [Symbol.dispose]: () => owned.dispose(),
  };
}

// Queues as 0.3.0 left them, with gates, an accepted test, and words that wait for a task.
import { expect, test } from "bun:test";
import { backlogOf, modelFor } from "../support/backlog.ts";
import { freshDatabase, noPostgres } from "../support/postgres.ts";
import { bash } from "../support/project.ts";
import { restoreQueue, unpacked } from "./unpack.ts";

const MADE_IN = { queue: "/tmp/terra-test-GevToN", shared_queue: "/tmp/terra-test-WnLhnm" };

test.each(noPostgres ? ["queue"] : ["queue", "shared_queue"])(
  "the tasks of the %s list as they did, merge and run",
  async (fixture) => {
    using project = unpacked(`0.3.0/${fixture}.tar.gz`, MADE_IN[fixture]);
    using model = modelFor({ "Add a sign": [bash("touch sign.sh")] });
    const shared = fixture === "shared_queue" && { TERRA_QUEUE_URL: await freshDatabase() };
    if (shared) await restoreQueue(project, shared.TERRA_QUEUE_URL);
    const { list, merge, work } = backlogOf(project, { ...model.env, ...shared });
    const released = JSON.parse(project.read("../tasks.json"));
    expect(await list()).toMatchObject(released);

    const accepted = released.find(({ task }) => task.includes("ajar"));
    expect([(await merge(accepted.id)).code, project.read("door.sh")]).toEqual([0, "echo ajar\n"]);
    const [{ verification }] = (await work("--as-json")).json;
    expect(verification.checks.map(({ command, passed }) => [command, passed]))
      .toEqual([["make test", true], ["test -e sign.sh", true]]);
    expect(JSON.stringify(model.requests)).toContain("Keep it short");
  },
);

// The contract that both queues keep. Each `open` is another worker.
import { describe, expect, spyOn, test } from "bun:test";
import { failure } from "../../lib/base/mod.ts";
import { PostgresQueue } from "../../lib/tasks/queues/postgres.ts";
import { SqliteQueue } from "../../lib/tasks/queues/sqlite.ts";
import { breakableLine, freshDatabase, noPostgres } from "../support/postgres.ts";
import { LONG, tempProject, until } from "../support/project.ts";

const [A, B] = ["aaaaaaaa", "bbbbbbbb"];
const request = (more = {}) => ({ task: "'; DROP TABLE tasks; -- 任务", isolate: true, ...more });
const ended = (status) => ({
  result: failure(status, "why"),
  delivery: { base: "a".repeat(40), commit: null },
});

for (const kind of ["SQLite", "PostgreSQL"]) {
  const twoWorkers = async () => {
    const stack = new AsyncDisposableStack();
    const { dir } = stack.use(tempProject({}, { git: false }));
    const url = kind === "PostgreSQL" && await freshDatabase();
    const open = async () =>
      stack.use(await (url ? PostgresQueue.open(url, "repository") : SqliteQueue.open(dir)));
    return Object.assign(stack, { one: await open(), other: await open() });
  };
  const statuses = async (queue) => (await queue.list()).map(({ status }) => status);

  describe.skipIf(kind === "PostgreSQL" && noPostgres)(kind, () => {
    test("gives out each task once, oldest first, and keeps its outcome", async () => {
      await using workers = await twoWorkers();
      const { one, other } = workers;
      for (const id of [A, B]) await one.add(id, request());
      const first = await other.claim();
      const rest = (await Promise.all([one.claim(), other.claim()])).filter(Boolean);
      expect([first.task, rest.map(({ task }) => task.id)]).toEqual([{
        id: A,
        request: request(),
        status: "running",
      }, [
        B,
      ]]);
      expect([await first.finish(ended("done")), await statuses(one)]).toEqual([true, [
        "done",
        "running",
      ]]);
      await first.finish(ended("failed"));
      await rest[0].finish(ended("limit"));
      expect(await one.get(A)).toEqual({
        id: A,
        request: request(),
        status: "done",
        ...ended("done"),
      });
    });

    test("holds a task back until the one before it is done, and queues a retry once", async () => {
      await using workers = await twoWorkers();
      const { one, other } = workers;
      await one.add(A, request());
      await one.add(B, request({ after: A }));
      await (await one.claim()).finish(ended("failed"));
      expect(await other.claim()).toBeUndefined();
      const failed = await one.get(A);
      await Promise.all([
        one.requeue(failed, request({ check: "again" })),
        other.requeue(failed, request({ check: "again" })),
      ]);
      const retry = await other.claim();
      expect([retry.task.request.check, await one.claim()]).toEqual(["again", undefined]);
      await retry.finish(ended("done"));
      await (await one.claim()).finish(ended("done"));
      expect(await statuses(other)).toEqual(["done", "done"]);
    });

    test("lets a person take a finished task, and a worker give one back", async () => {
      await using workers = await twoWorkers();
      const { one, other } = workers;
      for (const _ of [1, 2]) await one.add(A, request());
      await (await one.claim()).giveBack(request({ check: "back" }));
      const again = await other.claim();
      expect([again.task.request.check, await again.isHeld()]).toEqual(["back", true]);
      await again.finish(ended("failed"));
      const failed = await one.get(A);
      const takers = (await Promise.all([one, other].map((queue) => queue.take(failed, request()))))
        .filter(Boolean);
      expect([takers.length, await again.isHeld(), await one.claim(), await statuses(one)])
        .toEqual([1, false, undefined, ["running"]]);
      await takers[0].finish(ended("done"));
      expect(await statuses(other)).toEqual(["done"]);
    });

    test("makes nothing wait for a task that is merged or gone, and keeps notes until a task goes", async () => {
      await using workers = await twoWorkers();
      const { one, other } = workers;
      await one.add(A, request());
      await one.add(B, request({ after: A }));
      await one.add("cccccccc", request({ after: "dddddddd" }));
      await one.cancel(A);
      const claims = [await one.claim(), await one.claim(), await other.claim((id) => id === A)];
      expect(claims.map((claim) => claim?.task.id)).toEqual(["cccccccc", undefined, B]);
      for (const claim of claims) await claim?.finish(ended("done"));
      await one.notes.set(A, "key", { a: "\0'" });
      expect(await other.notes.get(A)).toEqual({ key: { a: "\0'" } });
      await one.remove(A);
      expect((await other.notes.all()).size).toBe(0);
    });

    test.skipIf(!LONG)("lists more than a thousand tasks", async () => {
      await using workers = await twoWorkers();
      for (let at = 0; at < 1003; at++) await workers.one.add(`${10_000_000 + at}`, request());
      expect(await workers.other.list()).toHaveLength(1003);
    });

    test("cancels a waiting and a running task, and removes one", async () => {
      await using workers = await twoWorkers();
      const { one, other } = workers;
      for (const id of [A, B]) await one.add(id, request());
      const claim = await one.claim();
      for (const id of [A, B]) await other.cancel(id);
      await until(() => claim.signal.aborted);
      await claim.finish(ended("interrupted"));
      expect([await statuses(one), await one.claim()]).toEqual([
        ["interrupted", "interrupted"],
        undefined,
      ]);
      await other.remove(A);
      expect([await one.get(A), await statuses(one)]).toEqual([undefined, ["interrupted"]]);
    });
  });
}

test.skipIf(noPostgres)(
  "a PostgreSQL queue that is asked all the time still looks for dead workers",
  async () => {
    await using queue = await PostgresQueue.open(await freshDatabase(), "repository");
    const supervise = spyOn(queue.boss, "supervise");
    await until(async () => (await queue.list(), supervise.mock.calls.length === 2));
    expect(supervise).toHaveBeenCalledTimes(2);
  },
);

describe.skipIf(noPostgres)("while PostgreSQL restarts", () => {
  test.each([
    ["reading a task", ({ queue }) => queue.get(A), "running"],
    ["reading its notes", ({ queue }) => queue.notes.get(A), "running"],
    ["writing a note", ({ queue }) => queue.notes.set(A, "key", 1), "running"],
    ["giving it back", ({ claim }) => claim.giveBack(request()), "queued"],
    ["finishing it", ({ claim }) => claim.finish(ended("done")), "done"],
  ])("a worker that holds a task waits with %s", async (_what, call, status) => {
    using line = await breakableLine(await freshDatabase());
    await using queue = await PostgresQueue.open(line.url, "repository");
    await queue.add(A, request());
    const claim = await queue.claim();
    line.cut(300);
    await call({ queue, claim });
    expect((await queue.get(A)).status).toBe(status);
    await claim.finish(ended("done"));
    // With no task at stake, a person is told at once.
    line.cut(60_000);
    await expect(queue.get(A)).rejects.toThrow();
  });
});

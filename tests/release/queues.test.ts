// Queues as 0.2.0 left them. In each fixture, tasks.json is what 0.2.0 itself listed and showed.
import { expect, test } from "bun:test";
import { backlogOf, modelFor } from "../support/backlog.ts";
import { textOf } from "../support/mock.ts";
import { freshDatabase, noPostgres } from "../support/postgres.ts";
import { edit, write } from "../support/project.ts";
import { restoreQueue, unpacked } from "./unpack.ts";

const fix = (name) => edit(`${name}.sh`, "echo 1", "echo 2");
const PLAYS = {
  "Fix the fee": [fix("fee")],
  "Write the receipt": [write("receipt.txt", "Thank you.\n")],
  "Mend the shipping now": [fix("shipping")],
  "Mend the discount now": [fix("discount")],
  "Use euros": [edit("currency.txt", "are in", "are in euros")],
};

function releasedQueue(fixture, env = {}) {
  const project = unpacked(`0.2.0/${fixture}.tar.gz`, "/tmp/terra-release");
  const model = modelFor(PLAYS);
  const released = JSON.parse(project.read("../tasks.json"));
  return {
    ...backlogOf(project, { ...model.env, ...env }),
    project,
    model,
    released,
    idOf: (words) => released.find(({ listed }) => listed.task.includes(words)).listed.id,
    fileOf: (id, name) => project.sh(`git show terra/${id}:${name}`),
    requestWith: (words) => model.requests.find((request) => textOf(request).includes(words)),
    [Symbol.dispose]() {
      model[Symbol.dispose]();
      project[Symbol.dispose]();
    },
  };
}

async function expectShownAsReleased({ released, list, show, terra }) {
  expect(await list()).toMatchObject(released.map(({ listed }) => listed));
  for (const { shown, files } of released) {
    expect(await show(shown.id)).toMatchObject(shown);
    if (!shown.branch) continue;
    expect((await terra("tasks", "diff", shown.id, "--as-json")).json).toMatchObject({ files });
  }
}

async function expectWaitingTasksRun({ work, show, idOf, fileOf, requestWith }) {
  const [fee, receipt] = ["fee", "receipt"].map(idOf);
  const ran = (await work("-j", "2", "--as-json")).json;
  expect(ran.map(({ id, status }) => [id, status])).toEqual([[fee, "done"], [receipt, "done"]]);
  expect((await show(fee)).verification).toMatchObject({
    command: "bash tests/fee.sh",
    verdict: "proved",
  });
  expect(requestWith("Fix the fee").model).toBe("chosen-model");
  expect([fileOf(receipt, "fee.sh"), fileOf(receipt, "receipt.txt")])
    .toEqual(["echo 2", "Thank you."]);
}

async function expectProvedTaskMerges({ project, merge, show, idOf }) {
  const id = idOf("price");
  expect((await merge(id, "--as-json")).json.tasks).toMatchObject([
    { id, verification: { command: "bash tests/price.sh", verdict: "proved" } },
  ]);
  expect([project.read("price.sh"), (await show(id)).merged]).toEqual(["echo 2\n", true]);
}

test("each task lists and shows as it did, with its change and its session", async () => {
  using queue = releasedQueue("queue");
  await expectShownAsReleased(queue);
  const { session } = await queue.show(queue.idOf("price"));
  expect((await queue.terra("sessions", "show", session)).stdout)
    .toMatch(/Fix the price[^]*The price is fixed\./);
  expect((await queue.terra("audit", "verify")).code).toBe(0);
});

test("the waiting tasks run, the second on the first's work, and no other runs", async () => {
  using queue = releasedQueue("queue");
  await expectWaitingTasksRun(queue);
});

test("the proved task merges, and the one that needs review only by force", async () => {
  using queue = releasedQueue("queue");
  const { project, merge, idOf } = queue;
  await expectProvedTaskMerges(queue);
  expect([(await merge(idOf("tax"))).code, project.read("tax.sh")]).toEqual([4, "echo 1\n"]);
  await merge(idOf("tax"), "--force");
  expect([project.read("tax.sh"), project.read("greeting.sh")]).toEqual(["echo 3\n", "echo 2\n"]);
});

test("the interrupted, the killed and the asking task go on with their files and sessions", async () => {
  using queue = releasedQueue("queue");
  const { terra, work, show, model, idOf, fileOf, requestWith } = queue;
  const [interrupted, killed, asking] = ["shipping", "discount", "currency"].map(idOf);
  await terra("tasks", "retry", killed, "Mend the discount now");
  await terra("tasks", "retry", interrupted, "Mend the shipping now");
  await terra("tasks", "retry", asking, "Use euros");
  for (const waiting of ["receipt", "fee"]) await terra("tasks", "cancel", idOf(waiting));
  await work();

  expect(await show(interrupted)).toMatchObject({
    changed: ["shipping.sh", "shipping.txt"],
    verification: { verdict: "proved", fixed: ["shipping"] },
  });
  expect(fileOf(interrupted, "shipping.txt")).toBe("Shipping is by weight.");
  expect(textOf(requestWith("Mend the shipping now")))
    .toMatch(/Fix the shipping[^]*I noted how shipping works\./);

  expect(await show(killed)).toMatchObject({
    changed: ["CHANGES", "discount.sh", "discount.txt", "old.txt"],
    verification: { verdict: "proved", fixed: ["discount"] },
  });
  expect([fileOf(killed, "discount.txt"), fileOf(killed, "CHANGES")])
    .toEqual(["Discounts do not add up.", "start\ndiscount"]);
  expect(textOf(requestWith("Mend the discount now")))
    .toMatch(/Fix the discount[^]*I noted how discounts work\./);

  expect([(await show(asking)).status, fileOf(asking, "currency.txt")])
    .toEqual(["done", "Prices are in euros"]);
  expect(JSON.stringify(requestWith("Use euros").messages)).toContain("Which currency?");
  expect(model.refusals).toEqual([]);
});

// The finished task ran in another clone, so its commit is only in the database.
test.skipIf(noPostgres)("a shared queue's tasks show as they did, run and merge", async () => {
  const url = await freshDatabase();
  using queue = releasedQueue("shared_queue", { TERRA_QUEUE_URL: url });
  await restoreQueue(queue.project, url);
  await expectShownAsReleased(queue);
  await expectWaitingTasksRun(queue);
  await expectProvedTaskMerges(queue);
});

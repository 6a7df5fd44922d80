import { expect, test } from "bun:test";
import { mockEndpoint } from "../../support/mock.ts";
import { processesIn } from "../../support/processes.ts";
import { bash, say, tempProject, until } from "../../support/project.ts";

/** The shells that have been set up in the project, and wait for a command. */
const waitingIn = (project) =>
  processesIn(project, /^\S*bash --norc/).filter(({ cwd }) => cwd === project.dir).length;

/**
 * Runs `last` once a sandbox waits for it, and after the user's `meanwhile`. Returns what it
 * printed.
 */
async function afterWaiting(project, meanwhile, last) {
  let hasRun = false;
  // A socket that opens anywhere on the machine makes the next sandbox another, so none may wait yet.
  using endpoint = mockEndpoint(async ({ messages }) => {
    if (hasRun) return say("Done.");
    const step = messages.filter(({ role }) => role === "assistant").length;
    expect(step).toBeLessThan(8);
    const patience = Date.now() + (step < 2 ? 0 : 2000);
    await until(() => waitingIn(project) === 1 || Date.now() > patience);
    if (waitingIn(project) !== 1) {
      project.sh("rm $(mktemp -p /tmp)");
      return bash(`echo ${step} > log`);
    }
    project.sh(meanwhile);
    hasRun = true;
    return bash(last);
  });
  expect((await project.terra("run", "go", { env: endpoint.env })).code).toBe(0);
  await until(() => waitingIn(project) === 0);
  return endpoint.requests.at(-1).messages.at(-1).content;
}

test("a sandbox that was started early runs the next command, git included, and none outlives Terra", async () => {
  using project = tempProject();
  await afterWaiting(project, "true", "git add log && git commit -qm logged");
  expect(project.sh("git log -1 --format=%s")).toBe("logged");
});

test.each([
  ["replaced", { ".env": "A=old" }, "echo hunter > ../new; mv ../new .env"],
  ["linked anew", { ".env": "hunter" }, "ln .env ../kept; rm .env; ln ../kept .env"],
  ["made", {}, "echo hunter > .env"],
])("a hidden file that is %s while a sandbox waits stays hidden", async (_, files, meanwhile) => {
  using project = tempProject({
    ...files,
    ".gitignore": ".env\n",
    "show.sh": "cat .env; echo ran\n",
  });
  const printed = await afterWaiting(project, meanwhile, "sh show.sh");
  expect([printed.includes("ran"), printed.includes("hunter")]).toEqual([true, false]);
});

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
  const afterOthersUsedTmp = () => (project.sh("rm $(mktemp -p /tmp)"), bash("echo 2 > log"));
  using endpoint = mockEndpoint([bash("echo 1 > log"), afterOthersUsedTmp, async () => {
    await until(() => waitingIn(project) === 1);
    project.sh(meanwhile);
    return bash(last);
  }, say("Done.")]);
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

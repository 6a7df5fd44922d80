// A repository on either forge, and what people do there. Olga owns it, Wendy and Terra's account
// may write, and Sam is a stranger.
import { afterAll } from "bun:test";
import { lacks, until } from "../project.ts";
import { hasGitea, startGitea } from "./gitea.ts";
import { mockGitHub, mockToken } from "./github.ts";
import { hasOpenApi } from "./openapi.ts";

/** Stands before a forge, to count requests. `intercept` may answer one, or act once it is served. */
function doorTo(target) {
  const door = { requests: [], intercept: undefined };
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    async fetch(request) {
      const { pathname, search } = new URL(request.url);
      const { method, headers } = request;
      const body = method === "GET" ? undefined : await request.arrayBuffer();
      const asked = `${method} ${pathname}`;
      door.requests.push(asked);
      const forward = () =>
        fetch(target + pathname + search, {
          method,
          headers,
          body,
          redirect: "manual",
          decompress: false,
        });
      return await door.intercept?.(asked, forward) ?? forward();
    },
  });
  return Object.assign(door, {
    url: `http://127.0.0.1:${server.port}`,
    close: () => server.stop(true),
  });
}

let repositories = 0;

async function giteaWorld(gitea, { organisation = false } = {}) {
  const name = `calc${++repositories}`;
  const owner = organisation ? `team${repositories}` : "olga";
  if (organisation) await gitea.api("olga", "POST", "/orgs", { username: owner });
  await gitea.api("olga", "POST", organisation ? `/orgs/${owner}/repos` : "/user/repos", {
    name,
    default_branch: "main",
  });
  const api = (user, method, path, body?) =>
    gitea.api(user, method, `/repos/${owner}/${name}${path}`, body);
  for (const user of ["wendy", "robot"]) {
    await api("olga", "PUT", `/collaborators/${user}`, { permission: "write" });
  }
  const { id: label } = await api("olga", "POST", "/labels", { name: "terra", color: "#228844" });
  const door = doorTo(gitea.url);
  const remote = `${door.url}/${owner}/${name}.git`;
  const events = { approved: "APPROVED", changes: "REQUEST_CHANGES", comment: "COMMENT" };
  return {
    door,
    api,
    remote,
    ownersRemote: remote.replace("//", `//olga:${gitea.tokens.olga}@`),
    env: { TERRA_FORGE_TOKEN: gitea.tokens.robot },
    isEmpty: async () => (await api("olga", "GET", "")).empty,
    readOnlyToken: () => gitea.tokenOf("robot", ["read:repository", "read:issue", "read:user"]),
    open: async (user, title, body) => (await api(user, "POST", "/issues", { title, body })).number,
    openLabelled: async (title, body) =>
      (await api("olga", "POST", "/issues", { title, body, labels: [label] })).number,
    label: (user, number) => api(user, "POST", `/issues/${number}/labels`, { labels: [label] }),
    unlabel: (user, number) => api(user, "DELETE", `/issues/${number}/labels/${label}`),
    edit: (user, number, fields) => api(user, "PATCH", `/issues/${number}`, fields),
    comment: (user, number, body) => api(user, "POST", `/issues/${number}/comments`, { body }),
    openPull: async (user, head) =>
      (await api(user, "POST", "/pulls", { head, base: "main", title: head })).number,
    review: (user, number, verdict, body, lines = []) =>
      api(user, "POST", `/pulls/${number}/reviews`, {
        event: events[verdict],
        body,
        comments: lines.map(({ path, line, body }) => ({ path, new_position: line, body })),
      }),
    reply: (user, number, review, { path, line, body }) =>
      gitea.submit(user, `/${owner}/${name}/pulls/${number}/files/reviews/comments`, {
        origin: "timeline",
        side: "proposed",
        single_review: true,
        reply: review,
        path,
        line,
        content: body,
      }),
    fail: (commit, context, description) =>
      api("olga", "POST", `/statuses/${commit}`, { state: "failure", context, description }),
    async merge(number) {
      // It refuses while it is still looking for conflicts.
      for (let tries = 0;; tries++, await Bun.sleep(300)) {
        try {
          return await api("olga", "POST", `/pulls/${number}/merge`, { Do: "merge" });
        } catch (error) {
          if (tries > 50) throw error;
        }
      }
    },
    isOpen: async (number) => (await api("olga", "GET", `/issues/${number}`)).state === "open",
    comments: async (number) =>
      (await api("olga", "GET", `/issues/${number}/comments`)).map(({ body }) => body),
    pulls: () => api("olga", "GET", "/pulls?state=all&sort=oldest"),
    statuses: async (commit) =>
      ((await api("olga", "GET", `/commits/${commit}/status`)).statuses ?? []).map((
        { context, status },
      ) => `${context} ${status}`),
    [Symbol.dispose]: () => void door.close(),
  };
}

function gitHubWorld() {
  const mock = mockGitHub();
  const door = doorTo(mock.url);
  const states = { approved: "APPROVED", changes: "CHANGES_REQUESTED", comment: "COMMENTED" };
  const happen = (login, number, event) =>
    mock.issue(number).events.push({ actor: { login }, created_at: mock.now(), ...event });
  const world = {
    door,
    mock,
    remote: mock.remote,
    ownersRemote: mock.remote,
    env: { TERRA_FORGE_URL: door.url, TERRA_FORGE_TOKEN: mockToken("robot") },
    readOnlyToken: () => mockToken("robot-read"),
    open: (user, title, body) => mock.open(user, { title, body }).number,
    openLabelled: (title, body) => world.label("olga", world.open("olga", title, body)).number,
    label(user, number) {
      happen(user, number, { event: "labeled", label: { name: "terra" } });
      return mock.touch(number, { labels: [{ name: "terra" }] });
    },
    unlabel: (_user, number) => mock.touch(number, { labels: [] }),
    edit(user, number, fields) {
      if (fields.title) happen(user, number, { event: "renamed", rename: { to: fields.title } });
      mock.touch(number, { ...fields, ...fields.body && { lastEditedAt: mock.now() } });
    },
    comment: mock.comment,
    openPull: (user, head) => mock.openPull(user, { head, base: "main", title: head }).number,
    review(login, number, verdict, body, comments = []) {
      const commit_id = mock.asPull(mock.touch(number)).head.sha;
      mock.issue(number).reviews.push({
        id: ++mock.state.ids,
        user: { login },
        state: states[verdict],
        body,
        commit_id,
        comments: comments.map((line) => ({ id: ++mock.state.ids, user: { login }, ...line })),
      });
    },
    // There, a reply is a review of its own.
    reply: (login, number, _review, line) => world.review(login, number, "comment", "", [line]),
    fail: (head_sha, name, title) =>
      mock.state.checkRuns.push({ head_sha, name, conclusion: "failure", output: { title } }),
    merge(number) {
      const { body } = mock.touch(number, { state: "closed", merged_at: mock.now() });
      for (const [, closed] of body.matchAll(/\b(?:closes|fixes) #(\d+)/gi)) {
        mock.touch(closed, { state: "closed" });
      }
    },
    isOpen: (number) => mock.issue(number).state === "open",
    comments: (number) =>
      mock.state.comments.filter((each) => each.number === number).map(({ body }) => body),
    pulls: () => mock.pulls().map(mock.asPull),
    statuses: (commit) =>
      mock.latestStatuses(commit).map(({ context, state }) => `${context} ${state}`),
    [Symbol.dispose]() {
      door.close();
      mock[Symbol.dispose]();
      if (mock.state.faults.length > 0) throw new Error(mock.state.faults.slice(0, 20).join("\n"));
    },
  };
  return world;
}

/** Call it once in a file, which then starts one Gitea at the most. */
export function forgeWorlds() {
  let starting;
  afterAll(async () => (await starting)?.[Symbol.asyncDispose]());
  const gitea = async (options?) => giteaWorld(await (starting ??= startGitea()), options);
  return {
    gitea: { name: "Gitea", missing: lacks("Gitea", hasGitea), make: gitea },
    gitHub: {
      name: "GitHub's mock",
      missing: lacks("GitHub's description", hasOpenApi),
      make: gitHubWorld,
    },
  };
}

/** Makes the world the project's origin, and pushes `main` and `branches` as its owner. */
export async function attach(project, world, ...branches) {
  project.sh(`git remote add origin ${world.remote}`);
  await asOwner(project, world, `git push -q "$FORGE" main ${branches.join(" ")}`);
  await until(async () => !await world.isEmpty?.());
}

/** The door answers from this process, so a command that goes through it must not block. */
export async function asOwner(project, world, command) {
  const env = { ...project.env, FORGE: world.ownersRemote };
  const child = Bun.spawn(["bash", "-ec", command], { cwd: project.dir, env, stderr: "pipe" });
  const { code, stdout, stderr } = await project.finish(child);
  if (code !== 0) throw new Error(`${command}: ${stderr}`);
  return stdout.trim();
}

/** A forge's times are whole seconds. */
export const nextSecond = () => Bun.sleep(1010 - Date.now() % 1000);

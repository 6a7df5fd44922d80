// GitHub cannot be started, so this plays one repository of it. Each REST request and reply is
// held to GitHub's description. The branches are those of a bare repository in a folder.
import fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { operation } from "./openapi.ts";

const REPO = "/repos/{owner}/{repo}";
const PERMISSIONS = { olga: "admin", wendy: "write", robot: "write" };
const now = () => new Date().toISOString().replace(/\.\d+/, "");
const refusal = (status, message) => Response.json({ message }, { status });
export const mockToken = (login) => `mock-${login}-0123456789`;

export function mockGitHub() {
  const folder = fs.mkdtempSync(join(tmpdir(), "terra-github-"));
  const remote = join(folder, "olga/calc.git");
  Bun.spawnSync(["git", "init", "-q", "--bare", "-b", "main", "--template=", remote]);
  const state = { issues: [], comments: [], statuses: [], checkRuns: [], faults: [], ids: 0 };
  const issue = (number) => state.issues[number - 1];
  const tipOf = (branch) => {
    const file = join(remote, "refs/heads", branch);
    return fs.existsSync(file) ? fs.readFileSync(file, "utf8").trim() : undefined;
  };
  const asPull = (pull) => ({
    ...pull,
    head: { ref: pull.branch, sha: tipOf(pull.branch), repo: { id: pull.fork ? 2 : 1 } },
    base: { ref: pull.into, sha: tipOf(pull.into), repo: { id: 1 } },
  });
  const pulls = () => state.issues.filter(({ pull_request }) => pull_request);
  const touch = (number, fields = {}) =>
    Object.assign(issue(number), fields, { updated_at: now() });

  function open(login, fields) {
    const number = state.issues.length + 1;
    const html_url = `${url}/olga/calc/${fields.pull_request ? "pull" : "issues"}/${number}`;
    const blank = { state: "open", labels: [], events: [], reviews: [], lastEditedAt: null };
    state.issues.push({
      ...blank,
      number,
      node_id: `N${number}`,
      html_url,
      user: { login },
      ...fields,
    });
    return touch(number);
  }

  function comment(login, number, body) {
    const id = ++state.ids;
    const html_url = `${touch(number).html_url}#issuecomment-${id}`;
    state.comments.push({ id, number: Number(number), html_url, user: { login }, body });
    return state.comments.at(-1);
  }

  function openPull(login, { head, base, title, body, draft = false }) {
    if (!tipOf(head) || !tipOf(base)) return refusal(422, "Validation Failed");
    if (pulls().some((pull) => pull.branch === head && pull.state === "open")) {
      return refusal(422, `A pull request already exists for olga:${head}.`);
    }
    return asPull(open(login, { title, body, draft, branch: head, into: base, pull_request: {} }));
  }

  const latestStatuses = (ref) => [
    ...new Map(state.statuses.filter(({ sha }) => sha === ref).map((each) => [each.context, each]))
      .values(),
  ];

  const routes = {
    "GET /user": ({ login }) => ({ login }),
    "GET ~": () => ({ default_branch: "main" }),
    "GET ~/collaborators/{username}/permission": ({ username }) => ({
      permission: PERMISSIONS[username] ?? "read",
    }),
    "GET ~/issues": ({ query }) =>
      state.issues.filter((each) =>
        each.state === query.state && each.labels.some(({ name }) => name === query.labels)
      )
        .toReversed(),
    "GET ~/issues/{issue_number}": ({ issue_number }) => issue(issue_number),
    "GET ~/issues/{issue_number}/events": ({ issue_number }) => issue(issue_number).events,
    "GET ~/issues/{issue_number}/comments": ({ issue_number }) =>
      state.comments.filter(({ number }) => number === Number(issue_number)),
    "POST ~/issues/{issue_number}/comments": ({ login, issue_number, body }) =>
      comment(login, issue_number, body.body),
    "PATCH ~/issues/comments/{comment_id}": ({ comment_id, body }) =>
      Object.assign(state.comments.find(({ id }) => id === Number(comment_id)), body),
    "GET ~/pulls": ({ query }) =>
      pulls().filter((pull) => ["all", pull.state].includes(query.state))
        .filter((pull) => !query.head || query.head === `olga:${pull.branch}`).toReversed().map(
          asPull,
        ),
    "POST ~/pulls": ({ login, body }) => openPull(login, body),
    "GET ~/pulls/{pull_number}": ({ pull_number }) =>
      issue(pull_number)?.pull_request && asPull(issue(pull_number)),
    "PATCH ~/pulls/{pull_number}": ({ pull_number, body }) => asPull(touch(pull_number, body)),
    "GET ~/pulls/{pull_number}/reviews": ({ pull_number }) => issue(pull_number).reviews,
    "GET ~/pulls/{pull_number}/reviews/{review_id}/comments": ({ pull_number, review_id }) =>
      issue(pull_number).reviews.find(({ id }) => id === Number(review_id)).comments,
    "GET ~/commits/{ref}/status": ({ ref }) => ({ statuses: latestStatuses(ref) }),
    "GET ~/commits/{ref}/check-runs": ({ ref }) => ({
      check_runs: state.checkRuns.filter(({ head_sha }) => head_sha === ref),
    }),
    "POST ~/statuses/{sha}": ({ sha, body }) =>
      body.description.length > 140
        ? refusal(422, "description is too long")
        : (state.statuses.push({ sha, ...body }), body),
  };
  const matchers = Object.entries(routes).map(([short, answer]) => {
    const route = short.replace("~", REPO);
    return {
      route,
      answer,
      pattern: new RegExp(`^${route.replace(/\{(\w+)\}/g, "(?<$1>[^/]+)")}$`),
    };
  });

  function graphql({ query, variables }) {
    if (query.includes("lastEditedAt")) {
      return { repository: { issue: { lastEditedAt: issue(variables.number).lastEditedAt } } };
    }
    touch(variables.id.slice(1), { draft: query.includes("convertPullRequestToDraft") });
    return {};
  }

  function pageOf(items, address) {
    const page = Number(address.searchParams.get("page") ?? 1);
    const size = Math.min(100, Number(address.searchParams.get("per_page") ?? 30));
    address.searchParams.set("page", page + 1);
    const headers = page * size < items.length ? { link: `<${address}>; rel="next"` } : {};
    return [items.slice((page - 1) * size, page * size), headers];
  }

  async function serve(request) {
    const address = new URL(request.url);
    const token = request.headers.get("authorization");
    const [, login, readOnly] = /^token mock-(\w+)(-read)?-/.exec(token) ?? [];
    const body = request.method === "GET" ? undefined : await request.json();
    if (token ? !login : body) return refusal(401, "Bad credentials");
    if (address.pathname === "/api/graphql") return Response.json({ data: graphql(body) });
    if (address.pathname === "/api/v3/meta") {
      return Response.json({}, { headers: { "x-github-request-id": "1" } });
    }
    if (body && readOnly) return refusal(403, "Resource not accessible by integration");
    const asked = `${request.method} ${address.pathname.replace(/^\/api\/v3/, "")}`;
    const found = matchers.find(({ pattern }) => pattern.test(asked));
    if (!found) return refusal(404, "Not Found");
    const described = operation(found.route);
    const query = Object.fromEntries(address.searchParams);
    const answer = found.answer({ ...found.pattern.exec(asked).groups, login, query, body });
    if (!answer || answer instanceof Response) return answer ?? refusal(404, "Not Found");
    const [value, headers] = Array.isArray(answer) ? pageOf(answer, address) : [answer, {}];
    const { whole, faults } = described.reply(value);
    const all = [...described.faultsOfRequest(query, body), ...faults];
    state.faults.push(...all.map((fault) => `${asked}: ${fault}`));
    return Response.json(whole, { status: described.status, headers });
  }

  const server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: serve });
  const url = `http://127.0.0.1:${server.port}`;
  return {
    url,
    remote,
    state,
    ...{ issue, pulls, asPull, open, openPull, comment, touch, latestStatuses, now },
    [Symbol.dispose]() {
      server.stop(true);
      fs.rmSync(folder, { recursive: true, force: true });
    },
  };
}

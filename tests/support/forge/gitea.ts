// A real Gitea on loopback, with an owner, two writers and a stranger.
import fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isRoot, LONG, reservePort } from "../project.ts";

export const FORGE_TOOLS = join(import.meta.dir, "../../../dist/runners/forge/bin");
export const hasGitea = fs.existsSync(join(FORGE_TOOLS, "gitea"));
const PASSWORD = "only-for-this-test";

const settings = (folder, port) =>
  `RUN_MODE = prod
WORK_PATH = ${folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = http://127.0.0.1:${port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[api]
; Short pages, so that a few of anything need more than one.
MAX_RESPONSE_ITEMS = ${LONG ? 50 : 3}
[oauth2]
ENABLED = false
[actions]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
`;

export async function startGitea() {
  const folder = fs.mkdtempSync(join(tmpdir(), "terra-gitea-"));
  const reserved = reservePort();
  const url = `http://127.0.0.1:${reserved.port}`;
  fs.writeFileSync(join(folder, "app.ini"), settings(folder, reserved.port));
  // It refuses to run as root.
  const asNobody = isRoot ? ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] : [];
  if (isRoot) Bun.spawnSync(["chown", "-R", "65534:65534", folder]);
  const server = Bun.spawn(
    [...asNobody, join(FORGE_TOOLS, "gitea"), "web", "--config", join(folder, "app.ini")],
    {
      cwd: folder,
      env: { PATH: "/usr/local/bin:/usr/bin:/bin", HOME: folder, USER: "git" },
      stdout: Bun.file(join(folder, "log")),
      stderr: Bun.file(join(folder, "log")),
    },
  );
  const isUp = () => fetch(`${url}/api/v1/version`).then(({ ok }) => ok, () => false);
  while (!await isUp()) {
    if (server.exitCode !== null) throw new Error(fs.readFileSync(join(folder, "log"), "utf8"));
    await Bun.sleep(200);
  }

  async function request(authorization, method, path, body?) {
    const headers = { authorization, "content-type": "application/json" };
    const options = { method, headers, body: JSON.stringify(body) };
    const reply = await fetch(`${url}/api/v1${path}`, options);
    const text = await reply.text();
    if (!reply.ok) throw new Error(`${method} ${path}: ${reply.status} ${text}`);
    return text && JSON.parse(text);
  }
  async function tokenOf(user, scopes = ["all"]) {
    const login = `Basic ${btoa(`${user}:${PASSWORD}`)}`;
    const name = crypto.randomUUID();
    return (await request(login, "POST", `/users/${user}/tokens`, { name, scopes })).sha1;
  }
  /** A form of the site, for what the API cannot do. */
  async function submit(user_name, path, fields) {
    const jar = new Map();
    async function visit(path, fields?) {
      const cookie = [...jar].map((pair) => pair.join("=")).join("; ");
      const form = fields && { method: "POST", body: new URLSearchParams(fields) };
      const reply = await fetch(url + path, { ...form, headers: { cookie }, redirect: "manual" });
      if (reply.status >= 400) throw new Error(`${path}: ${reply.status}`);
      for (const line of reply.headers.getSetCookie()) jar.set(...line.split(/[=;]/, 2));
    }
    await visit("/user/login", { user_name, password: PASSWORD });
    await visit("/user/settings");
    await visit(path, { ...fields, _csrf: jar.get("_csrf") });
  }
  const tokens = {};
  // The first to sign up administers the server, and takes no part.
  for (const user_name of ["root1", "olga", "wendy", "robot", "sam"]) {
    const email = `${user_name}@example.invalid`;
    const body = new URLSearchParams({ user_name, email, password: PASSWORD, retype: PASSWORD });
    await fetch(`${url}/user/sign_up`, { method: "POST", body, redirect: "manual" });
    tokens[user_name] = await tokenOf(user_name);
  }
  return {
    url,
    tokens,
    tokenOf,
    submit,
    api: (user, method, path, body?) => request(`token ${tokens[user]}`, method, path, body),
    async [Symbol.asyncDispose]() {
      server.kill("SIGKILL");
      await server.exited;
      reserved[Symbol.dispose]();
      fs.rmSync(folder, { recursive: true, force: true });
    },
  };
}

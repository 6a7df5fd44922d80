import { afterAll, expect, test } from "bun:test";
import { denialsOf } from "../support/decisions.ts";
import { tempProject } from "../support/project.ts";

// Outside /tmp, which a command may write.
const project = tempProject({
  ".env": "DATABASE_URL=hidden\n",
  ".terra/constitution.toml": '[[protected_paths]]\npath = "*.lock"\n',
  ".gitignore": ".env\n",
  "deps.lock": "",
  "../data/kept": "",
}, { under: "/var/tmp" });
project.write(".git/terra/tasks.db", "");
const answer = { fetch: () => new Response("") };
const service = Bun.serve({ hostname: "127.0.0.1", port: 0, ...answer });
const SOCKET = `${project.base}/db.sock`;
const socket = Bun.serve({ unix: SOCKET, ...answer });
process.env.ORDERS_REGION = "north";

afterAll(() => {
  delete process.env.ORDERS_REGION;
  for (const server of [service, socket]) server.stop(true);
  project[Symbol.dispose]();
});

const touching = (path) => ({ output: `touch: cannot touch '${path}': Read-only file system` });
const visit = (host, refused?) => ({ visits: [{ host, port: 443, refused }] });
const offers = (setting, value?) => [{ grant: value ? { setting, value } : { setting } }];
const says = (words) => [{ need: expect.stringContaining(words) }];
const UNRESOLVED = "curl: (6) Could not resolve host: example.invalid";

test.each([
  ["a write outside", touching("../data/a/b"), offers("writable", `${project.base}/data`)],
  [
    "a write outside, in Node's words",
    { output: `Error: EROFS: read-only file system, open '${project.base}/data/a'` },
    offers("writable", `${project.base}/data`),
  ],
  [
    "a write outside, in the shell's words",
    { output: "bash: line 1: ../data/a: Read-only file system" },
    offers("writable", `${project.base}/data`),
  ],
  [
    "a host that the proxy refused",
    visit("a.invalid", "ungranted"),
    offers("domains", "a.invalid"),
  ],
  ["loopback through the proxy", visit("localhost", "ungranted"), offers("ports", 443)],
  ["a host that curl names", { output: UNRESOLVED }, offers("domains", "example.invalid")],
  [
    "a host that Node names twice",
    { output: "getaddrinfo EAI_AGAIN a.invalid\ngetaddrinfo ENOTFOUND A.invalid" },
    offers("domains", "a.invalid"),
  ],
  ["a program that ignores the proxy", { output: UNRESOLVED, byName: true }, offers("network")],
  ["no host", { output: "OSError: [Errno 101] Network is unreachable" }, offers("network")],
  [
    "a port that is listened on",
    { output: `Error: connect ECONNREFUSED 127.0.0.1:${service.port}` },
    offers("ports", service.port),
  ],
  [
    "a port, by a silent curl",
    { command: `curl -s localhost:${service.port}` },
    offers("ports", service.port),
  ],
  ["a socket", { output: `connection on socket "${SOCKET}" failed` }, offers("sockets", SOCKET)],
  ["a hidden file", { output: "cat: .env: Permission denied" }, offers("expose", ".env")],
  ["a hidden file's variable", { output: "no DATABASE_URL" }, offers("expose", ".env")],
  ["a variable in the command", { command: "echo $ORDERS_REGION" }, offers("env", "ORDERS_REGION")],
  [
    "a variable that Python missed",
    { output: "KeyError: 'ORDERS_REGION'" },
    offers("env", "ORDERS_REGION"),
  ],
  [
    "a variable in a command that passed, without a question",
    { command: "echo $ORDERS_REGION", failed: false },
    [{ ...offers("env", "ORDERS_REGION")[0], mere: true }],
  ],
])("a grant is offered for %s", async (_, ran, expected) => {
  expect(await denialsOf(project, ran)).toMatchObject(expected);
});

test.each([
  ["a write to the repository", touching(".git/config"), says("only the `git` on the PATH")],
  ["a protected file", touching("deps.lock"), says("deps.lock is guarded (protected_paths)")],
  ["the whole of home", touching(`${project.home}/a`), says("Create a folder for it")],
  ["a private address", visit("a.invalid", "private"), says("sandbox.private_domains")],
  ["a refusal that names no port", { output: "Connection refused" }, says("sandbox.ports")],
])("%s is explained, and no grant is offered", async (_, ran, expected) => {
  expect(await denialsOf(project, ran)).toEqual(expected);
});

test.each([
  ["an ordinary failure", { output: "AssertionError: 1 !== 2" }],
  ["an error code inside a word", { output: "FileNotFound: numberOfSamples" }],
  ["a hidden file's name inside another", { output: "process.env.A in .env.example" }],
  ["its variable's name inside another", { output: "TEST_DATABASE_URL_2 is wrong" }],
  ["the name of Terra's queue", { output: "terra failed" }],
  ["a host that was granted", visit("a.invalid")],
  ["a network error with the network on", { output: UNRESOLVED, network: true }],
  ["a network error in a command that passed", { output: UNRESOLVED, failed: false }],
  ["a write in read-only mode", { ...touching("../data/a"), readOnly: true }],
  ["a variable that the command sets", { command: "ORDERS_REGION=1; echo $ORDERS_REGION" }],
  ["a variable that the user lacks too", { command: "echo $ORDERS_UNSET" }],
])("%s is not blamed on the sandbox", async (_, ran) => {
  expect(await denialsOf(project, ran)).toEqual([]);
});

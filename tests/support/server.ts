import { until } from "./project.ts";

/** `terra serve` on a free port, playing `replies` for each task. */
export async function serve(project, replies, ...args) {
  const child = project.spawn([
    "serve",
    "--port",
    "0",
    "--script",
    project.script(replies),
    ...args,
  ]);
  const { url, token } = JSON.parse(Buffer.from((await child.stdout.getReader().read()).value));
  const request = (method, path, body?, headers = {}) =>
    fetch(url + path, {
      method,
      body: typeof body === "object" ? JSON.stringify(body) : body,
      headers: { authorization: `Bearer ${token}`, ...headers },
    });
  const json = (...given) => request(...given).then((response) => response.json());
  const reaches = (id, status) =>
    until(async () => (await json("GET", `/v1/tasks/${id}`)).status === status);
  return {
    url,
    token,
    child,
    request,
    json,
    reaches,
    [Symbol.dispose]: () => child.kill("SIGKILL"),
  };
}

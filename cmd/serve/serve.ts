import { randomBytes, timingSafeEqual } from "node:crypto";
import { bodyLimit } from "hono/body-limit";
import { Hono } from "hono/tiny";
import * as z from "zod";
import {
  checked,
  codeOf,
  hashOf,
  invalid,
  messageOf,
  parseJson,
  TerraError,
} from "../../lib/base/mod.ts";
import { Terra } from "../../lib/session/mod.ts";
import { TaskService } from "../../lib/tasks/mod.ts";
import { type CommonFlags, jobsOf, terraOptions } from "../cli/flags.ts";
import { printError, printJson } from "../cli/io.ts";
import { interruption, starting } from "../cli/signals.ts";
import { openApi } from "./openapi.ts";
import { type HttpRoute, problem, routes } from "./routes.ts";

const BODY_LIMIT = 1024 * 1024;

const digest = (text: string) => Buffer.from(hashOf(text));

function application(all: HttpRoute[], token: string, port: () => number): Hono {
  const app = new Hono();
  app.use(async ({ req }, next) => {
    // A web page can reach loopback, by its own name or through DNS rebinding.
    const hosts = ["127.0.0.1", "localhost"].map((name) => `${name}:${port()}`);
    const origin = req.header("origin");
    if (
      !hosts.includes(req.header("host") ?? "") ||
      (origin !== undefined && !hosts.some((host) => origin === `http://${host}`))
    ) return problem(403, "A foreign Host or Origin.");
    const given = /^Bearer +(.*)$/i.exec(req.header("authorization") ?? "")?.[1] ?? "";
    if (!timingSafeEqual(digest(given), digest(token))) {
      return problem(
        401,
        "Send the token from the server's first line, as: Authorization: Bearer TOKEN",
      );
    }
    if (Number(req.header("content-length")) > BODY_LIMIT) {
      return problem(413, "The body is larger than 1 MB.");
    }
    return await next();
  });
  app.use(
    bodyLimit({
      maxSize: BODY_LIMIT,
      onError: () => problem(413, "The body is larger than 1 MB."),
    }),
  );
  app.get("/openapi.json", () => Response.json(openApi(all)));
  for (const { method, path, input, status, handle } of all) {
    app.on(method, path.replace("{id}", ":id"), async ({ req }) => {
      const given = method === "post"
        ? checked(input, parseJson(await req.text()), "The JSON body")
        : checked(input, req.query(), "The query");
      const answer = await handle(given, req.param("id") ?? "", req.raw);
      return answer instanceof Response ? answer : Response.json(answer, { status });
    });
  }
  for (const [path, group] of Map.groupBy(all, (route) => route.path)) {
    const allow = group.map(({ method }) => method.toUpperCase()).join(", ");
    const refusal = () =>
      Response.json({ error: `This route takes ${allow}.` }, { status: 405, headers: { allow } });
    app.all(path.replace("{id}", ":id"), refusal);
  }
  return app.notFound(() => problem(404, "There is no such route. See /openapi.json."))
    .onError((error) =>
      problem(
        error instanceof TerraError && error.status === "invalid" ? 400 : 500,
        messageOf(error),
      )
    );
}

export async function serve(
  flags: CommonFlags & { port: string; maxQueue: string; jobs: string },
): Promise<void> {
  const port = checked(z.coerce.number().int().min(0).max(65535), flags.port, "--port");
  const most = checked(z.coerce.number().int().positive(), flags.maxQueue, "--max-queue");
  const token = process.env.TERRA_SERVE_TOKEN || randomBytes(24).toString("base64url");
  const stop = interruption();
  await using resources = new AsyncDisposableStack();
  const terra = new Terra({ ...terraOptions(flags), secrets: [token] });
  await starting(stop, terra.tryOut());
  const queue = resources.use(
    await TaskService.open(terra, most, { jobs: jobsOf(flags), onTrouble: printError }),
  );
  let bound = port;
  const app = application(routes(queue, terra.repository), token, () => bound);
  try {
    const server = Bun.serve({
      hostname: "127.0.0.1",
      port,
      idleTimeout: 60,
      fetch: (request) => app.fetch(request),
    });
    bound = server.port ?? port;
    resources.defer(() => server.stop(true));
  } catch (error) {
    throw codeOf(error) === "EADDRINUSE"
      ? invalid(`Port ${port} is in use. Choose another with --port; 0 picks a free one.`)
      : error;
  }
  printJson({ url: `http://127.0.0.1:${bound}`, token });
  await new Promise((resolve) =>
    stop.aborted ? resolve(0) : stop.addEventListener("abort", resolve)
  );
}

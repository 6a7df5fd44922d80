import * as z from "zod";
import { checked, LEVELS, SCOPES } from "../../lib/base/mod.ts";
import { fromRecord, noteKey, parseQuery, toRecord } from "../../lib/memory/mod.ts";
import { type Repository, withMemory } from "../../lib/session/mod.ts";
import { TaskService } from "../../lib/tasks/mod.ts";
import { printError } from "../io.ts";

/** One schema both checks a request and describes it in the OpenAPI document. */
export interface Route<Input = unknown> {
  method: "get" | "post" | "delete";
  path: string;
  summary: string;
  /** The body of a POST, or else the query. */
  input: z.ZodType<Input>;
  status?: 201 | 202;
  handle(input: Input, id: string, request: Request): unknown;
}

const route = <Input>(definition: Route<Input>): Route => definition;
const none = z.object({});
const words = z.string().trim().min(1);

export const problem = (status: number, error: string): Response => Response.json({ error }, { status });

function eventStream(queue: TaskService, id: string, request: Request): Response {
  const after = checked(z.coerce.number().int().min(0), request.headers.get("last-event-id") ?? 0, "Last-Event-ID");
  const events = queue.events(id, after, request.signal);
  // Pulled, so nothing is read from the store until the connection can take it.
  const body = new ReadableStream<string>({
    start: (controller) => controller.enqueue(": open\n\n"),
    async pull(controller) {
      const { value, done } = await events.next();
      if (done) controller.close();
      else controller.enqueue(value === "idle" ? ": idle\n\n" : `id: ${value.seq}\ndata: ${value.event}\n\n`);
    },
  });
  return new Response(body.pipeThrough(new TextEncoderStream()), {
    headers: { "content-type": "text/event-stream", "cache-control": "no-store" },
  });
}

export function routes(queue: TaskService, repository: Repository): Route[] {
  const withTask = async (id: string, use: () => unknown) =>
    await queue.state(id) ? use() : problem(404, "There is no such task.");
  return [
    route({
      method: "post",
      path: "/v1/tasks",
      summary: "Queue a task. With a check, it is a goal.",
      input: z.strictObject({
        task: words,
        check: words.optional(),
        goal: z.boolean().optional(),
        session: words.optional(),
        isolate: z.boolean().optional(),
      }).refine(({ isolate, session }) => !(isolate && session), "an isolated task has a session of its own"),
      status: 202,
      async handle(request) {
        const id = await queue.submit(request);
        return id ? { id } : problem(429, "The queue is full. Try again later.");
      },
    }),
    route({
      method: "get",
      path: "/v1/tasks/{id}",
      summary: "A task's state, or its result.",
      input: none,
      handle: (_, id) => withTask(id, () => queue.state(id)),
    }),
    route({
      method: "delete",
      path: "/v1/tasks/{id}",
      summary: "Cancel a task.",
      input: none,
      handle: (_, id) => withTask(id, () => queue.cancel(id).then(() => queue.state(id))),
    }),
    route({
      method: "get",
      path: "/v1/tasks/{id}/events",
      summary: "Server-sent events, resumable by Last-Event-ID.",
      input: none,
      handle: (_, id, request) => withTask(id, () => eventStream(queue, id, request)),
    }),
    route({
      method: "get",
      path: "/v1/approvals",
      summary: "The open questions.",
      input: none,
      handle: () => queue.approvals,
    }),
    route({
      method: "post",
      path: "/v1/approvals/{id}",
      summary: "Answer a question.",
      input: z.strictObject({
        answer: z.enum(["yes", "no", "always", "project", "everywhere"]),
        reason: z.string().optional(),
      }),
      handle: ({ answer, reason }, id) =>
        queue.answer(id, { kind: answer, reason }) ? { id, answer } : problem(404, "That question is not open."),
    }),
    route({
      method: "get",
      path: "/v1/sessions",
      summary: "The newest 200 sessions.",
      input: none,
      handle: () => repository.sessions(200),
    }),
    route({
      method: "get",
      path: "/v1/memory",
      summary: "Query memory, in words or the DSL.",
      input: z.object({ query: words }),
      async handle({ query }) {
        const hits = await withMemory(repository, printError, (memory) => memory.query(parseQuery(query)));
        return hits.map(({ entry, salience }) => ({ ...toRecord(entry), salience }));
      },
    }),
    route({
      method: "post",
      path: "/v1/memory",
      summary: "Remember something, as the user.",
      input: z.strictObject({
        content: words,
        key: words.optional(),
        level: z.enum(LEVELS).optional(),
        scope: z.enum(SCOPES).optional(),
      }),
      status: 201,
      async handle(given) {
        const entry = checked(fromRecord, { key: noteKey(given.content), ...given }, "body");
        return toRecord(await withMemory(repository, printError, (memory) => memory.put(entry)));
      },
    }),
    route({
      method: "get",
      path: "/v1/audit",
      summary: "The latest audit entries, and whether the chain holds.",
      input: z.object({ last: z.coerce.number().int().min(1).max(10_000).default(50) }),
      async handle({ last }) {
        using audit = await repository.audit(await repository.look());
        return { chain: audit.verify(), entries: audit.recent(last) };
      },
    }),
  ];
}

import * as z from "zod";
import { checked } from "../../lib/base/mod.ts";
import { LEVELS } from "../../lib/caging/mod.ts";
import { fromRecord, noteKey, parseQuery, SCOPES, toRecord } from "../../lib/memory/mod.ts";
import type { Repository } from "../../lib/repository/mod.ts";
import { withMemory } from "../../lib/session/mod.ts";
import type { TaskService } from "../../lib/tasks/mod.ts";
import { printError } from "../cli/io.ts";
import * as shapes from "./shapes.ts";

/** The same schemas check a request, type its answer, and describe both in the OpenAPI document. */
export interface HttpRoute<Input = unknown, Output = unknown> {
  method: "get" | "post" | "delete";
  path: string;
  summary: string;
  /** The body of a POST, or else the query. */
  input: z.ZodType<Input>;
  output: z.ZodType<Output>;
  status?: 201 | 202;
  handle(
    input: Input,
    id: string,
    request: Request,
  ): RouteReply<NoInfer<Output>> | Promise<RouteReply<NoInfer<Output>>>;
}

type RouteReply<Output> = Output | Response;

const route = <Input, Output>(definition: HttpRoute<Input, Output>): HttpRoute => definition;
const none = z.object({});
const words = z.string().trim().regex(/\S/, "must not be empty");
const stored = (most: number) =>
  words.max(most).refine((text) => !text.includes("\0"), "must not hold a NUL character");

export const problem = (status: number, error: string): Response =>
  Response.json({ error }, { status });

function eventStream(queue: TaskService, id: string, request: Request): Response {
  const after = checked(
    z.coerce.number().int().min(0),
    request.headers.get("last-event-id") ?? 0,
    "Last-Event-ID",
  );
  const events = queue.events(id, after, request.signal);
  // Pulled, so nothing is read from the store until the connection can take it.
  const body = new ReadableStream<string>({
    start: (controller) => controller.enqueue(": open\n\n"),
    async pull(controller) {
      const { value, done } = await events.next();
      if (done) controller.close();
      else if (value === "idle") controller.enqueue(": idle\n\n");
      else controller.enqueue(`id: ${value.seq}\ndata: ${value.event}\n\n`);
    },
  });
  return new Response(body.pipeThrough(new TextEncoderStream()), {
    headers: { "content-type": "text/event-stream", "cache-control": "no-store" },
  });
}

export function routes(queue: TaskService, repository: Repository): HttpRoute[] {
  const noTask = () => problem(404, "There is no such task.");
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
      }).refine(
        ({ isolate, session }) => !(isolate && session),
        "an isolated task has a session of its own",
      )
        .meta({
          not: { required: ["isolate", "session"], properties: { isolate: { const: true } } },
        }),
      output: z.object({ id: z.string() }),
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
      output: shapes.taskState,
      handle: async (_, id) => await queue.state(id) ?? noTask(),
    }),
    route({
      method: "delete",
      path: "/v1/tasks/{id}",
      summary: "Cancel a task. Its state can still be read.",
      input: none,
      output: shapes.taskState,
      async handle(_, id) {
        await queue.cancel(id);
        return await queue.state(id) ?? noTask();
      },
    }),
    route({
      method: "get",
      path: "/v1/tasks/{id}/events",
      summary: "Server-sent events, resumable by Last-Event-ID.",
      input: none,
      output: shapes.sentEvent,
      handle: async (_, id, request) =>
        await queue.state(id) ? eventStream(queue, id, request) : noTask(),
    }),
    route({
      method: "get",
      path: "/v1/approvals",
      summary: "The open questions.",
      input: none,
      output: z.array(shapes.approval),
      handle: () => queue.approvals,
    }),
    route({
      method: "post",
      path: "/v1/approvals/{id}",
      summary: "Answer a question.",
      input: z.strictObject({
        answer: shapes.answer,
        reason: z.string().optional(),
      }),
      output: z.object({ id: z.string(), answer: shapes.answer }),
      handle: ({ answer, reason }, id) =>
        queue.answer(id, { kind: answer, reason })
          ? { id, answer }
          : problem(404, "That question is not open."),
    }),
    route({
      method: "get",
      path: "/v1/sessions",
      summary: "The newest 200 sessions.",
      input: none,
      output: z.array(shapes.session),
      handle: () => repository.sessions(200),
    }),
    route({
      method: "get",
      path: "/v1/memory",
      summary: "Query memory, in words or the DSL.",
      input: z.object({ query: words }),
      output: z.array(shapes.memoryEntry.extend({ salience: z.number() })),
      async handle({ query }) {
        const hits = await withMemory(
          repository,
          printError,
          (memory) => memory.query(parseQuery(query)),
        );
        return hits.map(({ entry, salience }) => ({ ...toRecord(entry), salience }));
      },
    }),
    route({
      method: "post",
      path: "/v1/memory",
      summary: "Remember something, as the user.",
      input: z.strictObject({
        content: stored(64_000),
        key: stored(200).optional(),
        level: z.enum(LEVELS).exclude(["L0"]).optional(),
        scope: z.enum(SCOPES).optional(),
      }),
      output: shapes.memoryEntry,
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
      output: shapes.audit,
      async handle({ last }) {
        using audit = await repository.audit(await repository.look());
        return { chain: audit.verify(), entries: audit.recent(last) };
      },
    }),
  ];
}

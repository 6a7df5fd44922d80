import * as z from "zod";
import type { HttpRoute } from "./routes.ts";
import { problem } from "./shapes.ts";

const ERRORS = {
  400: "A bad request",
  401: "A missing or wrong token",
  403: "A foreign Host or Origin",
  404: "No such thing",
  413: "A body over 1 MB",
  500: "A store or the queue failed",
};

/** As an input, an object may have more keys, which is what a later release may send. */
function jsonSchema(shape: z.ZodType) {
  const { $schema: _, ...schema } = z.toJSONSchema(shape, { io: "input" });
  return schema;
}

const response = (description: string, shape: z.ZodType, type = "application/json") => ({
  description,
  content: { [type]: { schema: jsonSchema(shape) } },
});

function operation({ method, path, summary, input, output, status }: HttpRoute) {
  const schema = jsonSchema(input);
  const query = Object.entries(method === "post" ? {} : schema.properties ?? {}).map((
    [name, own],
  ) => ({
    name,
    in: "query",
    required: schema.required?.includes(name) ?? false,
    schema: own,
  }));
  const errors = { ...ERRORS, ...(status === 202 && { 429: "The queue is full" }) };
  return {
    summary,
    parameters: [
      ...path.includes("{id}")
        ? [{ name: "id", in: "path", required: true, schema: { type: "string" } }]
        : [],
      ...query,
    ],
    ...(method === "post" &&
      { requestBody: { required: true, content: { "application/json": { schema } } } }),
    responses: {
      [status ?? 200]: response(
        summary,
        output,
        path.endsWith("/events") ? "text/event-stream" : undefined,
      ),
      ...Object.fromEntries(
        Object.entries(errors).map(([code, text]) => [code, response(text, problem)]),
      ),
    },
  };
}

export const openApi = (routes: HttpRoute[]): object => ({
  openapi: "3.1.0",
  info: { title: "Terra", version: "1" },
  components: { securitySchemes: { bearer: { type: "http", scheme: "bearer" } } },
  security: [{ bearer: [] }],
  paths: Object.fromEntries(
    [...Map.groupBy(routes, ({ path }) => path)].map((
      [path, group],
    ) => [path, Object.fromEntries(group.map((route) => [route.method, operation(route)]))]),
  ),
});

// GitHub's own description of its API, which scripts/install_runners.sh fetches.
import { Validator } from "@cfworker/json-schema";
import fs from "node:fs";
import { join } from "node:path";

const FILE = join(import.meta.dir, "../../../dist/openapi/api.github.com.json");
export const hasOpenApi = fs.existsSync(FILE);
let description;

const followed = (node) =>
  node.$ref?.split("/").slice(1).reduce((parent, key) => parent[key], description) ?? node;

/** As JSON Schema, which has no `nullable`. */
function plainSchema(node) {
  const { nullable, properties, items, oneOf, anyOf, allOf, ...rest } = followed(node);
  const { type, required, format, enum: values, maxLength, minimum } = rest;
  const entries = Object.entries(properties ?? {}).map(([key, each]) => [key, plainSchema(each)]);
  const schema = JSON.parse(
    JSON.stringify({ type, required, format, enum: values, maxLength, minimum }),
  );
  if (properties) schema.properties = Object.fromEntries(entries);
  if (items) schema.items = plainSchema(items);
  if (oneOf ?? anyOf) schema.anyOf = (oneOf ?? anyOf).map(plainSchema);
  if (allOf) schema.allOf = allOf.map(plainSchema);
  return nullable ? { anyOf: [schema, { type: "null" }], nullable } : schema;
}

const SAMPLES = {
  "date-time": "2026-01-01T00:00:00Z",
  uri: "http://127.0.0.1/",
  email: "nobody@example.invalid",
};

/** The value, with whatever else the schema requires. */
function filled(schema, value) {
  if (value === null || value === undefined && schema.nullable) return null;
  if (schema.anyOf) {
    const fits = (each) =>
      each.type === typeof value && Object.keys(value).every((key) => each.properties?.[key]);
    return filled(schema.anyOf.find(fits) ?? schema.anyOf[0], value);
  }
  if (schema.allOf) return Object.assign({}, ...schema.allOf.map((each) => filled(each, value)));
  if (schema.type === "array") return (value ?? []).map((item) => filled(schema.items, item));
  if (schema.type === "object") {
    const keys = new Set([...schema.required ?? [], ...Object.keys(value ?? {})]);
    // What GitHub does not describe is left out, so Terra cannot come to rely on it.
    const described = [...keys].filter((key) => schema.properties?.[key]);
    return Object.fromEntries(
      described.map((key) => [key, filled(schema.properties[key], value?.[key])]),
    );
  }
  const sample = { integer: 1, number: 1, boolean: false }[schema.type];
  return value ?? schema.enum?.[0] ?? sample ?? SAMPLES[schema.format] ?? "x";
}

const faultsOf = (validator, value) =>
  validator.validate(value).errors.map(({ instanceLocation, error }) =>
    `${instanceLocation}: ${error}`
  );

const operations = new Map();

/** `route` is as the description names it, such as `GET /user`. */
export function operation(route) {
  if (operations.has(route)) return operations.get(route);
  description ??= JSON.parse(fs.readFileSync(FILE, "utf8"));
  const [method, path] = route.split(" ");
  const { parameters = [], requestBody, responses } = description.paths[path][method.toLowerCase()];
  const schemaIn = (part) => plainSchema(followed(part).content["application/json"].schema);
  const status = responses[201] ? 201 : 200;
  const [reply, body] = [schemaIn(responses[status]), requestBody && schemaIn(requestBody)];
  const [replies, bodies] = [new Validator(reply), new Validator(body ?? true)];
  const known = parameters.map(followed).filter((parameter) => parameter.in === "query");
  operations.set(route, {
    status,
    faultsOfRequest(query, sent) {
      const wrong = Object.entries(query).filter(([name, value]) => {
        const parameter = known.find((each) => each.name === name);
        return !parameter || followed(parameter.schema).enum?.includes(value) === false;
      });
      const unknown = Object.keys(sent ?? {}).filter((key) => !body?.properties[key]);
      return [...wrong.map(String), ...unknown, ...faultsOf(bodies, sent ?? null)];
    },
    reply(value) {
      const whole = filled(reply, value);
      return { whole, faults: faultsOf(replies, whole) };
    },
  });
  return operations.get(route);
}

import { isRecord } from "../../base/mod.ts";
import type { ToolSchema } from "../message.ts";

type Schema = Record<string, unknown>;

const schemasIn = (value: unknown): Schema[] => Array.isArray(value) ? value.filter(isRecord) : [];
const requiredBy = ({ required }: Schema): unknown[] => Array.isArray(required) ? required : [];
const propertiesOf = ({ properties }: Schema): Schema => isRecord(properties) ? properties : {};

const MOST_NESTING = 8;

/** What a `$ref` within the schema points to, or the schema itself. */
function dereferenced(schema: Schema, root: Schema): Schema {
  if (typeof schema.$ref !== "string" || !schema.$ref.startsWith("#/")) return schema;
  const target = schema.$ref.split("/").slice(1)
    .reduce<unknown>((parent, key) => isRecord(parent) ? parent[key] : undefined, root);
  const { $ref: _, ...own } = schema;
  return isRecord(target) ? { ...target, ...own } : own;
}

/** Every property that any of them has. Where they differ on one, it may be either. */
function propertiesOfAll(schemas: Schema[]): Schema {
  const byName = Map.groupBy(schemas.map(propertiesOf).flatMap(Object.entries), ([name]) => name);
  return Object.fromEntries([...byName].map(([name, entries]) => {
    const forms = [...new Map(entries.map(([, form]) => [JSON.stringify(form), form])).values()];
    return [name, forms.length === 1 ? forms[0] : { anyOf: forms }];
  }));
}

function flattened(schema: Schema, root: Schema, depth = 0): { schema: Schema; choices: Schema[] } {
  const { oneOf, anyOf, allOf, ...own } = dereferenced(schema, root);
  const branchesOf = (list: unknown) =>
    schemasIn(depth < MOST_NESTING && list).map((one) => flattened(one, root, depth + 1).schema);
  const always = [own, ...branchesOf(allOf)];
  const choices = [...branchesOf(oneOf), ...branchesOf(anyOf)];
  const inEveryChoice = choices.flatMap(requiredBy)
    .filter((name) => choices.every((choice) => requiredBy(choice).includes(name)));
  const required = [...new Set([...always.flatMap(requiredBy), ...inEveryChoice])];
  const properties = propertiesOfAll([...always, ...choices]);
  return { schema: { ...own, type: "object", properties, required }, choices };
}

/**
 * Anthropic refuses a whole request if one tool's schema has a choice at its top. So the choices
 * become one object, and the description says what each needs. The tool still checks its input.
 */
export function withObjectSchema(tool: ToolSchema): ToolSchema {
  const { parameters } = tool;
  if (!["oneOf", "anyOf", "allOf", "$ref"].some((key) => key in parameters)) return tool;
  const { schema, choices } = flattened(parameters, parameters);
  const needs = new Set(choices.map((choice) => `(${requiredBy(choice).join(", ")})`));
  const advice = needs.size > 1 ? `\nGive one of these sets: ${[...needs].join(" or ")}.` : "";
  return { ...tool, description: tool.description + advice, parameters: schema };
}

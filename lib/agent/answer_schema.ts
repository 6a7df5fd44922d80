import { invalid, isRecord, messageOf } from "../base/mod.ts";
import type { Contract } from "./contract.ts";

const TYPES = ["object", "array", "string", "number", "integer", "boolean", "null"];

/** The contract of a JSON Schema. */
export async function schemaContract(schema: unknown): Promise<Contract> {
  if (!isRecord(schema)) {
    throw invalid("The schema is not a JSON object. Give --schema a JSON Schema file.");
  }
  if (isRecord(schema.schema) && !schema.type) {
    throw invalid(
      'This file wraps a schema, and would check nothing. Give --schema what is inside its "schema".',
    );
  }
  const { dereference, Validator } = await import("@cfworker/json-schema");
  const draft = /draft-0([47])/.exec(String(schema.$schema))?.[1];
  try {
    const validator = new Validator(
      structuredClone(schema),
      draft === "4" || draft === "7" ? draft : "2020-12",
    );
    // The validator meets a fault only when an answer leads it there.
    const parts = dereference(structuredClone(schema));
    for (const part of Object.values(parts).filter(isRecord)) {
      const type = [part.type ?? []].flat().find((name) =>
        typeof name === "string" && !TYPES.includes(name)
      );
      if (type) throw new Error(`"${type}" is not a type. Use one of: ${TYPES.join(", ")}.`);
      if (part.$ref && parts[`${part.__absolute_ref__}`] === undefined) {
        throw new Error(`${part.$ref} leads nowhere.`);
      }
      if (typeof part.pattern === "string") new RegExp(part.pattern, "u");
    }
    return (value) => {
      const problem = validator.validate(value).errors.at(-1);
      return problem && `at ${problem.instanceLocation}, ${problem.error.replace(/\.$/, "")}`;
    };
  } catch (error) {
    throw invalid(`The schema cannot be used: ${messageOf(error).split("\n")[0]}`);
  }
}

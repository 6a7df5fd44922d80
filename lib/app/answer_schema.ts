import type { Contract } from "../agent/mod.ts";
import { invalid, isRecord, messageOf } from "../types/mod.ts";

/** The contract of a JSON Schema. */
export async function schemaContract(schema: unknown): Promise<Contract> {
  if (!isRecord(schema)) throw invalid("The schema is not a JSON object. Give --schema a JSON Schema file.");
  const { Validator } = await import("@cfworker/json-schema");
  const draft = /draft-0([47])/.exec(String(schema.$schema))?.[1];
  try {
    const validator = new Validator(structuredClone(schema), draft === "4" || draft === "7" ? draft : "2020-12");
    validator.validate({});
    return (value) => {
      const problem = validator.validate(value).errors.at(-1);
      return problem && `at ${problem.instanceLocation}, ${problem.error.replace(/\.$/, "")}`;
    };
  } catch (error) {
    throw invalid(`The schema cannot be used: ${messageOf(error).split("\n")[0]}`);
  }
}

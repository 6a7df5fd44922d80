import * as z from "zod";
import { isRecord, listed, messageOf, TerraError } from "../base/mod.ts";
import type { ToolCall } from "../model/mod.ts";
import type { AnyTool } from "./tool.ts";

/** Weak models write `null` for what they leave out, and numbers and booleans as strings. */
function mended(
  input: Record<string, unknown>,
  issues: z.core.$ZodIssue[],
): Record<string, unknown> {
  const copy = { ...input };
  for (const issue of issues) {
    const key = String(issue.path[0]);
    const value = copy[key];
    if (value === null) delete copy[key];
    if (typeof value !== "string" || issue.code !== "invalid_type") continue;
    try {
      copy[key] = JSON.parse(value.replace(/^(True|False)$/, (word) => word.toLowerCase()));
    } catch { /* The second check reports it. */ }
  }
  return copy;
}

/** Finds the tool and checks the arguments. The error tells the model how to mend the call. */
export function validate(
  call: ToolCall,
  tools: readonly AnyTool[],
): { tool: AnyTool; input: unknown } {
  const tool = tools.find(({ name }) => name === call.name);
  if (!tool) {
    const common = tools.filter(({ offeredTo }) => !offeredTo).map(({ name }) => name);
    throw new TerraError(`There is no tool "${call.name}". Use one of: ${common.join(", ")}.`);
  }
  let given: unknown;
  try {
    given = JSON.parse(call.arguments.trim() || "{}");
  } catch (error) {
    throw new TerraError(
      `The arguments are not valid JSON (${
        messageOf(error)
      }). Call ${tool.name} again with one JSON object.`,
    );
  }
  const known = tool.input instanceof z.ZodObject ? Object.keys(tool.input.shape) : [];
  const names = known.length > 0 ? ` It takes: ${known.join(", ")}.` : "";
  if (tool.translate && isRecord(given)) {
    const translated = given = tool.translate(given);
    const unknown = Object.keys(translated).filter((name) => !known.includes(name));
    if (unknown.length > 0) {
      throw new TerraError(
        `${tool.name} has no argument ${listed(unknown)}, so nothing ran.${names}`,
      );
    }
  }
  let parsed = tool.input.safeParse(given);
  if (!parsed.success && isRecord(given)) {
    parsed = tool.input.safeParse(mended(given, parsed.error.issues));
  }
  if (parsed.success) return { tool, input: parsed.data };
  const problems = parsed.error.issues.slice(0, 5).map(({ path, message }) =>
    `${path.join(".") || "arguments"}: ${message}`
  );
  throw new TerraError(`Bad arguments for ${tool.name}. ${problems.join("; ")}.${names}`);
}

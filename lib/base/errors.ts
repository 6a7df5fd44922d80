/**
 * An expected failure. Its message names the cause and the remedy, and is all that the user sees.
 */
export class TerraError extends Error {
  constructor(message: string, readonly status: "invalid" | "failed" = "failed") {
    super(message);
  }
}

/** Bad usage or configuration: exit 2. */
export const invalid = (message: string): TerraError => new TerraError(message, "invalid");

export const messageOf = (error: unknown): string =>
  error instanceof Error ? error.message : String(error);

export const statusOf = (error: unknown): TerraError["status"] =>
  error instanceof TerraError ? error.status : "failed";

export const codeOf = (error: unknown): string | undefined =>
  isRecord(error) && typeof error.code === "string" ? error.code : undefined;

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** `undefined` for text that is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

import { parseJson } from "../base/mod.ts";
import type { SessionLog } from "../log/mod.ts";
import type { Supervisor } from "./loop.ts";

/** Says what is wrong with a structured reply, if anything. */
export type Contract = (value: unknown) => string | undefined;

/** The JSON in a reply, which models like to fence. */
export const jsonIn = (reply: string): unknown =>
  parseJson(reply.trim().replace(/^```\w*\s*\n([^]*)```$/, "$1"));

/** Holds the final answer to a contract, with one round to repair it. */
export function enforce(contract: Contract, log: SessionLog): Supervisor {
  let repaired = false;
  return {
    onClaim(answer) {
      const value = jsonIn(answer);
      const problem = value === undefined ? "it is not JSON" : contract(value);
      if (!problem) return Promise.resolve(undefined);
      if (repaired) {
        return Promise.resolve({
          status: "failed",
          error: `The answer does not fit its schema: ${problem}.`,
        });
      }
      repaired = true;
      log.note(
        `The answer does not fit its schema: ${problem}. Answer again, with the JSON alone.`,
      );
      return Promise.resolve("again");
    },
  };
}

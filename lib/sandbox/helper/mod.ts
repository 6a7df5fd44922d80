import { runClient } from "./client.ts";
import { runRelay } from "./relay.ts";

/** What Terra's own program does inside the sandbox. */
export function runHelper([role = "", socket = "", ...args]: string[]): Promise<void> {
  return role === "in" || role === "out"
    ? runRelay(role, socket, Number(args[0]))
    : runClient(role, socket, args);
}

import { runClient } from "./client.ts";
import { runEcho } from "./echo.ts";
import { runRelay } from "./relay.ts";

/** What Terra's own program does inside the sandbox. */
export function runHelper([role = "", socket = "", ...args]: string[]): Promise<void> {
  if (role === "echo") return runEcho(socket);
  return role === "in" || role === "out"
    ? runRelay(role, socket, Number(args[0]))
    : runClient(role, socket, args);
}

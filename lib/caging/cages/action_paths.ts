import { dirname } from "node:path";
import type { PathFact } from "../../config/mod.ts";
import type { Facts } from "../facts.ts";
import { ask, block, pass, type Verdict } from "../verdict.ts";

/** The refusal for a path that no tool may change, whatever its zone. */
export function unreachable({ guard, zone, shown, type, closed }: PathFact): Verdict | undefined {
  const isHomeTheWorkspace = closed && !shown.startsWith("/");
  if (guard === "credentials" && isHomeTheWorkspace) {
    return block(
      `${shown} is in the user's home folder, which is closed. They can start Terra in a project's folder, or name it in sandbox.readable.`,
    );
  }
  if (guard === "credentials") {
    return block(`${shown} holds credentials, which no tool may touch. Go on without it.`);
  }
  if ((guard === "hidden" || guard === "exposed") && type !== "missing") {
    return block(
      `${shown} is hidden (sandbox.hidden). The user can let commands read it with sandbox.expose.`,
    );
  }
  return zone === "device" ? block(`${shown} is a device. No setting allows using it.`) : undefined;
}

export function judgeRead(path: PathFact, facts: Facts, byCommand = false): Verdict {
  if (byCommand && (path.guard === "exposed" || path.type === "missing")) return pass;
  const refusal = unreachable(path);
  if (refusal) return refusal;
  // A command cannot run without reading the system; a file tool has less reason to.
  const insideWorkspace = !path.shown.startsWith("/");
  if (
    insideWorkspace || path.toolchain ||
    (path.zone !== "outside" && (byCommand || path.zone !== "system"))
  ) {
    return pass;
  }
  if (path.closed) {
    const grants = [{ setting: "readable" as const, value: path.real }];
    const reason = `${path.shown} is in your home folder, which is closed (sandbox.readable).`;
    return ask(reason, { needsPerson: true, grants });
  }
  const standing = `read:${path.type === "folder" ? path.real : dirname(path.real)}`;
  return facts.approved.has(standing)
    ? pass
    : ask(`${path.shown} is outside the workspace.`, { standing: [standing] });
}

export function judgeWrite(path: PathFact, facts: Facts): Verdict {
  const refusal = unreachable(path);
  if (refusal) return refusal;
  // The Meta cage has the better reason for these.
  if (path.guard && path.guard !== "hidden" && path.guard !== "exposed") return pass;
  if (/(^|\/)\.git\//i.test(path.shown)) {
    return block(`${path.shown} is git's own state. Use git commands.`);
  }
  if (path.zone === "outside" || path.zone === "system") {
    return block(
      `${path.shown} is outside the folders that may be changed (sandbox.root, sandbox.writable).`,
    );
  }
  if (facts.loss) return ask(`Undo could not bring back ${facts.loss}.`);
  if (facts.approval !== "ask" || facts.approved.has("edits")) return pass;
  return ask(`It changes ${path.shown} (approval = "ask").`, { standing: ["edits"] });
}

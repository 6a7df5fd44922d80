// A change that was made in another checkout comes back as bytes, file by file.
import { relative } from "node:path";
import { changeKind, TerraError, unifiedDiff } from "../base/mod.ts";
import { mergeLines } from "../undo/mod.ts";
import {
  asUtf8,
  type ChangedFile,
  inEncodingOf,
  sameVersion,
  type Version,
  versionBelow,
} from "../workspace/mod.ts";
import type { Call } from "./call.ts";
import type { CallMeans, CallOrigin } from "./tool_call.ts";

/** What the file must become, given what has happened to it here since the other checkout began. */
function merged({ old, now }: ChangedFile, current: Version | undefined): Version | undefined {
  if (sameVersion(current, old) || sameVersion(current, now)) return now;
  if (!now) throw new TerraError("the worker removed it, and it has changed since");
  const content = old && current && ![old, current, now].some(({ mode }) => mode === "link") &&
    mergeLines(asUtf8(old.content), asUtf8(current.content), asUtf8(now.content));
  if (!content) {
    const diff = unifiedDiff(old && asUtf8(old.content), asUtf8(now.content)).slice(0, 3000);
    throw new TerraError(`it conflicts with another change. The worker's was:\n${diff}`);
  }
  const mode = now.mode === old.mode ? current.mode : now.mode;
  return { content: inEncodingOf(now.content, content), mode };
}

/** The cages and hooks see it as an edit of that file. */
export function takingOver(
  origin: CallOrigin,
  file: ChangedFile,
  { checkpoints, policy, masker }: CallMeans,
): Call {
  const real = checkpoints.tree.absolute(file.path);
  const path = relative(policy.settings.cwd, real);
  const plan = () => {
    const current = versionBelow(policy.workspace, file.path);
    const next = merged(file, current);
    return { current, next, diff: unifiedDiff(current?.content, next?.content) };
  };
  const apply = () => {
    const { current, next, diff } = plan();
    if (!sameVersion(current, next)) checkpoints.put(real, next, origin.caller.actor.name);
    return {
      text: `Took over ${path}.`,
      summary: changeKind(Boolean(current), Boolean(next)),
      diff,
    };
  };
  return {
    ...origin,
    author: "agent",
    tool: "edit_file",
    input: { path },
    action: { kind: "write", path, wholeFile: false },
    subject: masker.mask(path),
    preview: () => plan().diff,
    perform: () => checkpoints.editing(apply, origin.signal),
  };
}

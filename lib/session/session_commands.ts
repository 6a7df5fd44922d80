import { checked, hashOf, invalid, listed, messageOf, type Result } from "../base/mod.ts";
import { loadSettings } from "../config/mod.ts";
import { readEntries, sessionFile } from "../log/mod.ts";
import { fromRecord, sleep } from "../memory/mod.ts";
import { PRESETS } from "../model/mod.ts";
import { readFile, type UndoReport } from "../workspace/mod.ts";
import type { Session } from "./session.ts";
import { providerFor } from "./wiring.ts";

/** Never throws: tidying memory must not fail the user's task. */
export async function sleepOn({ wiring: { stores, memory }, log }: Session): Promise<string> {
  return await memory.optional(() => sleep(readEntries(sessionFile(stores, log.id).file), memory)) ??
    "Memory is not available, so nothing was kept.";
}

/** The user's claim of completion. It passes the same cage as the model's. */
export async function finishGoal(session: Session, signal: AbortSignal): Promise<{ result: Result; slept?: string }> {
  const { goalMode } = session;
  const { words } = goalMode.active;
  const result = await session.turn(signal, async (limited) => {
    const ending = await goalMode.onClaim("", limited);
    return typeof ending === "object"
      ? ending
      : { status: "unverified", error: `The check fails, so "${words}" stays open. /abandon leaves it.` };
  });
  if (result.status !== "done") return { result };
  goalMode.end();
  return { result, slept: await sleepOn(session) };
}

export async function rememberForUser({ wiring: { memory }, log }: Session, content: string): Promise<string> {
  const entry = await memory.memory.put(
    checked(fromRecord, { key: `note-${hashOf(content).slice(0, 10)}`, content }, "/remember"),
  );
  log.note(`The user wants this remembered: ${content}`);
  return entry.key;
}

/** `/model MODEL`, or `/model PRESET [MODEL [URL]]`. */
export function switchModel(session: Session, [first = "", model, base_url]: string[]): void {
  const { wiring } = session;
  const { project } = wiring;
  const name = first.toLowerCase();
  const isPreset = Object.hasOwn(PRESETS, name) || name === "dry-run";
  // Another vendor starts from its own row: the present key and URL must not follow.
  const env = { TERRA_PROVIDER_BASE_URL: base_url };
  const { provider: fresh } =
    loadSettings(project.places, project.trust, { provider: isPreset ? name : undefined }, env).settings;
  const configured = loadSettings(project.places, project.trust, {}, {}).settings.provider.name === name && !base_url;
  const settings = isPreset
    ? {
      ...fresh,
      ...(!configured && { api_key: undefined, base_url, model: undefined, context_window: undefined }),
      ...(model && { model }),
    }
    : { ...project.settings.provider, model: first };
  Object.assign(wiring, providerFor(settings, project, wiring.executor.parts.masker));
  project.settings.provider = settings;
  session.model.parts.provider = wiring.provider;
}

export function clearHistory(session: Session): void {
  if (session.goalMode.goal) session.log.append({ type: "goal", goal: null });
  session.log.append({ type: "rewritten", messages: [], reason: "/clear" });
  session.wiring.memory.forgetShown();
}

/** Keeps the model from building on changes that are gone. */
export function tellOfUndo({ log }: Session, verb: string, { files }: UndoReport): void {
  if (files.length > 0) log.note(`The user ran ${verb}, which changed: ${listed(files.map(({ path }) => path), 20)}.`);
}

/** The files that `@path`s in a message name, for the model, and why any was left out. */
export function attachments(
  { wiring: { project }, log }: Session,
  message: string,
): { text: string; problems: string[] } {
  const parts: string[] = [];
  const problems: string[] = [];
  for (const [, quoted, bare = ""] of message.matchAll(/(?<![\w@])@(?:"([^"]+)"|([^\s，。；]+))/g)) {
    try {
      const places = [quoted ?? bare, bare.replace(/[.,;:!?)]+$/, "")].filter(Boolean).map((path) =>
        project.policy.describeTyped(path)
      );
      const { real, shown, guard } = places.find(({ type }) => type === "file") ?? {};
      if (!real) {
        // Pasted code is full of decorators, and a package's scope has no extension.
        const missing = places.findLast(({ type, shown }) => type === "missing" && /\.\w+$/.test(shown));
        if (missing && !message.includes("\n")) {
          problems.push(`There is no file ${missing.shown}, so it was not attached.`);
        }
        continue;
      }
      if (guard && !["protected", "terra", "git"].includes(guard)) {
        throw invalid(`${shown} is hidden from the model, so it was not attached.`);
      }
      const content = readFile(real) ?? Buffer.alloc(0);
      if (content.includes(0)) throw invalid(`${shown} is binary, so it was not attached.`);
      log.append({ type: "seen", path: real, hash: hashOf(content) });
      parts.push(`<file path=${JSON.stringify(shown)}>\n${new TextDecoder().decode(content)}\n</file>`);
    } catch (error) {
      problems.push(messageOf(error));
    }
  }
  return { text: parts.join("\n"), problems };
}

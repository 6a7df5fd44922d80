import { join } from "node:path";
import { type MemoryEntry, messageOf, stat } from "../base/mod.ts";
import { prepareStores } from "../config/mod.ts";
import type { Project } from "../session/mod.ts";
import { readFile } from "../workspace/mod.ts";
import { Memory } from "./memory.ts";
import { type EmbeddingBackend, loadStaticModel } from "./search/embedding.ts";
import { modelFolder } from "./search/model_download.ts";
import type { StorageBackend } from "./stores/backend.ts";
import { InMemoryBackend } from "./stores/in_memory.ts";
import { Pointers } from "./stores/pointers.ts";
import { PostgresBackend } from "./stores/postgres.ts";
import { SqliteBackend } from "./stores/sqlite.ts";

interface OpenMemory extends AsyncDisposable {
  memory: Memory;
  pointers: Pointers;
}

/** Opens nothing until it is read, and creates nothing until it is written. */
export function openStores(project: Project, fixed: MemoryEntry[], warn: (text: string) => void): OpenMemory {
  const { places, git } = project;
  const stores = prepareStores(places, git.tracked);
  const opened: StorageBackend[] = [];
  const lazy = (exists: () => unknown, open: () => Promise<StorageBackend>) => {
    let store: Promise<StorageBackend> | undefined;
    return async (create: boolean) => {
      if (!store && !create && !exists()) return undefined;
      return await (store ??= open().then(
        (backend) => (opened.push(backend), backend),
        (error) => (store = undefined, Promise.reject(error)),
      ));
    };
  };
  const sqlite = (file: string) => lazy(() => stat(file), () => SqliteBackend.open(file));
  const url = process.env.TERRA_MEMORY_URL;
  let model: EmbeddingBackend | null | undefined;
  const loadModel = () => {
    try {
      return stat(modelFolder(places.terraHome)) ? loadStaticModel(modelFolder(places.terraHome)) : null;
    } catch (error) {
      warn(messageOf(error));
      return null;
    }
  };
  const memory = new Memory({
    project: url ? lazy(() => true, () => PostgresBackend.open(url)) : sqlite(join(stores, "memory.db")),
    global: sqlite(join(places.terraHome, "memory.db")),
    fixed: new InMemoryBackend(fixed),
  }, () => (model === undefined ? model = loadModel() : model) ?? undefined);
  const pointers = new Pointers(join(stores, "pointers.toml"), memory);
  return {
    memory,
    pointers,
    async [Symbol.asyncDispose]() {
      try {
        if (opened.length > 0) await pointers.refresh();
      } catch (error) {
        warn(`pointers.toml was not rewritten: ${messageOf(error)}`);
      }
      await Promise.allSettled(opened.map((store) => store.close()));
    },
  };
}

const squeezed = (text: string) => text.replace(/\s+/g, " ").trim();
export const quotes = (content: Buffer | undefined, quote: string): boolean =>
  squeezed(content?.toString() ?? "").includes(squeezed(quote));

/** A file of the workspace that may serve as evidence. A hidden one may not: each answer would leak a guess. */
export function evidenceFile(
  { policy }: Project,
  path: string,
  from = policy.workspace,
): { path: string; content: Buffer | undefined } {
  try {
    const { real, shown, guard, type } = policy.describe(path, from);
    const open = type === "file" && !shown.startsWith("/") && (!guard || guard === "protected");
    return { path: shown, content: open ? readFile(real) : undefined };
  } catch {
    return { path, content: undefined };
  }
}

/** Whether the text that an entry quotes has gone from its file. */
export const isStale = (project: Project, { evidence }: MemoryEntry): boolean =>
  evidence !== null && !quotes(evidenceFile(project, evidence.path).content, evidence.quote);

import { join } from "node:path";
import { messageOf, stat } from "../base/mod.ts";
import type { MemoryEntry } from "./entry.ts";
import { Memory } from "./memory.ts";
import { type EmbeddingBackend, loadStaticModel } from "./search/embedding.ts";
import { modelFolder } from "./search/model_download.ts";
import type { StorageBackend } from "./stores/backend.ts";
import { InMemoryBackend } from "./stores/in_memory.ts";
import { Pointers } from "./stores/pointers.ts";
import { PostgresBackend } from "./stores/postgres.ts";
import { SqliteBackend } from "./stores/sqlite.ts";

type LazyStore = (create: boolean) => Promise<StorageBackend | undefined>;

export interface OpenMemory extends AsyncDisposable {
  memory: Memory;
}

/** `opened` collects the stores that come to be opened. */
function lazyStore(
  exists: () => boolean,
  open: () => Promise<StorageBackend>,
  opened: StorageBackend[],
): LazyStore {
  let opening: Promise<StorageBackend> | undefined;
  const openOnce = async () => {
    const backend = await open();
    opened.push(backend);
    return backend;
  };
  return async (create) => {
    if (!opening && !create && !exists()) return undefined;
    try {
      return await (opening ??= openOnce());
    } catch (error) {
      opening = undefined;
      throw error;
    }
  };
}

function installedModel(
  terraHome: string,
  warn: (text: string) => void,
): EmbeddingBackend | undefined {
  const folder = modelFolder(terraHome);
  try {
    return stat(folder) && loadStaticModel(folder);
  } catch (error) {
    warn(messageOf(error));
    return undefined;
  }
}

/**
 * Opens nothing until it is read, and creates nothing until it is written. `fixed` is L0 and the
 * user's knowledge.
 */
export function openMemory(
  folder: string,
  terraHome: string,
  fixed: MemoryEntry[],
  warn: (text: string) => void,
): OpenMemory {
  const opened: StorageBackend[] = [];
  const sqlite = (file: string) =>
    lazyStore(() => Boolean(stat(file)), () => SqliteBackend.open(file), opened);
  const url = process.env.TERRA_MEMORY_URL;
  const project = url
    ? lazyStore(() => true, () => PostgresBackend.open(url), opened)
    : sqlite(join(folder, "memory.db"));
  const stores = {
    project,
    global: sqlite(join(terraHome, "memory.db")),
    fixed: new InMemoryBackend(fixed),
  };
  let model: { loaded?: EmbeddingBackend } | undefined;
  const memory = new Memory(
    stores,
    () => (model ??= { loaded: installedModel(terraHome, warn) }).loaded,
  );
  return {
    memory,
    async [Symbol.asyncDispose]() {
      try {
        if (opened.length > 0) await new Pointers(join(folder, "pointers.toml"), memory).refresh();
      } catch (error) {
        warn(`pointers.toml was not rewritten: ${messageOf(error)}`);
      }
      await Promise.allSettled(opened.map((store) => store.close()));
    },
  };
}

/** It starts empty, and ends with the session. */
export function passingMemory(fixed: MemoryEntry[]): OpenMemory {
  const [project, global] = [new InMemoryBackend([]), new InMemoryBackend([])];
  const stores = {
    project: () => Promise.resolve(project),
    global: () => Promise.resolve(global),
    fixed: new InMemoryBackend(fixed),
  };
  return { memory: new Memory(stores), [Symbol.asyncDispose]: () => Promise.resolve() };
}

import { join } from "node:path";
import { type MemoryEntry, messageOf, stat } from "../base/mod.ts";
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

/** A repository's stores and the embedding model. Nothing is opened until it is read, or created until it is written. */
export class MemoryStores implements AsyncDisposable {
  readonly #opened: StorageBackend[] = [];
  readonly #project: LazyStore;
  readonly #global: LazyStore;
  #model: { loaded?: EmbeddingBackend } | undefined;

  constructor(private readonly folder: string, private readonly terraHome: string) {
    const url = process.env.TERRA_MEMORY_URL;
    const sqlite = (file: string) => this.#lazy(() => Boolean(stat(file)), () => SqliteBackend.open(file));
    this.#project = url ? this.#lazy(() => true, () => PostgresBackend.open(url)) : sqlite(join(folder, "memory.db"));
    this.#global = sqlite(join(terraHome, "memory.db"));
  }

  #lazy(exists: () => boolean, open: () => Promise<StorageBackend>): LazyStore {
    let opening: Promise<StorageBackend> | undefined;
    const openOnce = async () => {
      const backend = await open();
      this.#opened.push(backend);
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

  #loadModel(warn: (text: string) => void): EmbeddingBackend | undefined {
    const folder = modelFolder(this.terraHome);
    try {
      return stat(folder) && loadStaticModel(folder);
    } catch (error) {
      warn(messageOf(error));
      return undefined;
    }
  }

  /** Memory with `fixed` as its L0 and its knowledge. Giving it back brings `pointers.toml` up to date. */
  open(fixed: MemoryEntry[], warn: (text: string) => void): OpenMemory {
    const stores = { project: this.#project, global: this.#global, fixed: new InMemoryBackend(fixed) };
    const memory = new Memory(stores, () => (this.#model ??= { loaded: this.#loadModel(warn) }).loaded);
    const refreshPointers = async () => {
      try {
        if (this.#opened.length > 0) await new Pointers(join(this.folder, "pointers.toml"), memory).refresh();
      } catch (error) {
        warn(`pointers.toml was not rewritten: ${messageOf(error)}`);
      }
    };
    return { memory, [Symbol.asyncDispose]: refreshPointers };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.allSettled(this.#opened.map((store) => store.close()));
  }
}

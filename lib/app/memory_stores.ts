import { join } from "node:path";
import { prepareStores } from "../config/mod.ts";
import { MODULES, SOULS } from "../core/mod.ts";
import { readText, stat } from "../disk/mod.ts";
import {
  type Draft,
  InMemoryBackend,
  Memory,
  modelFolder,
  newEntry,
  Pointers,
  PostgresBackend,
  SqliteBackend,
  type StorageBackend,
} from "../memory/mod.ts";
import { type EmbeddingBackend, listItems, loadStaticModel } from "../text/mod.ts";
import { type MemoryEntry, messageOf } from "../types/mod.ts";
import { readFile } from "../workspace/mod.ts";
import type { Project } from "./project.ts";

function fixedEntries({ constitution, places, trust }: Project, warn: (text: string) => void): MemoryEntry[] {
  const file = join(places.project, "knowledge.md");
  const knowledge = readText(file);
  const trusted = knowledge !== undefined && trust.covers("knowledge.md", knowledge);
  if (knowledge?.trim() && !trusted) {
    warn(".terra/knowledge.md is not trusted, so Terra ignores it. Read it, then run: terra trust");
  }
  const items = trusted ? listItems(knowledge) : [];
  if (trusted && knowledge.trim() && items.length === 0) {
    warn('.terra/knowledge.md has no list item, so it gives no entry. Start each with "- ".');
  }
  const l0 = (key: string, content: string): Draft => ({ key, content, level: "L0", owner: "terra" });
  return [
    ...constitution.rules.principles.map((text, at) => l0(`principle:${at + 1}`, text)),
    ...Object.entries(SOULS).map(([role, { prefix, constraints }]) =>
      l0(`soul:${role}`, [prefix, ...constraints].join(" "))
    ),
    ...MODULES.map(({ name, rules }) => l0(`core:${name.toLowerCase()}`, rules.map(({ text }) => text).join(" "))),
    ...items.map((content, at): Draft => ({
      key: `knowledge:${at + 1}`,
      content,
      level: "L1",
      owner: "user",
      createdAt: stat(file)?.mtimeMs,
    })),
  ].map((draft) => newEntry(draft));
}

interface OpenMemory extends AsyncDisposable {
  memory: Memory;
  pointers: Pointers;
}

/** Opens nothing until it is read, and creates nothing until it is written. */
export function openMemory(project: Project, warn: (text: string) => void): OpenMemory {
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
    fixed: new InMemoryBackend(fixedEntries(project, warn)),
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

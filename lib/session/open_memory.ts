import { type Memory, type OpenMemory, openMemory, passingMemory } from "../memory/mod.ts";
import type { Repository } from "../repository/mod.ts";
import type { Project } from "../workspace/mod.ts";
import { fixedEntries } from "./fixed_memory.ts";

export function memoryOf(
  repository: Repository,
  project: Project,
  warn: (text: string) => void,
): OpenMemory {
  const { places, options } = repository;
  const fixed = fixedEntries(project, warn);
  if (options.forgetful) return passingMemory(fixed);
  return openMemory(repository.sharedStores(project, "memory.db"), places.terraHome, fixed, warn);
}

export async function withMemory<T>(
  repository: Repository,
  warn: (text: string) => void,
  use: (memory: Memory, project: Project) => Promise<T>,
): Promise<T> {
  const project = await repository.look();
  await using opened = memoryOf(repository, project, warn);
  return await use(opened.memory, project);
}

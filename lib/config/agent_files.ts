import { readdirSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import {
  checked,
  frontMatter,
  invalid,
  messageOf,
  oneOf,
  readText,
  type Role,
  ROLES,
  someText,
  stat,
} from "../base/mod.ts";
import type { Places } from "./places.ts";

const MOST_AGENTS = 32;

/** A sub-agent that the project defines, in `.terra/agents/NAME.md`. */
export interface AgentFile {
  name: string;
  role: Role;
  description: string;
  prompt: string;
  model?: string;
  /** Those of its role's tools that it keeps. */
  tools?: string[];
}

const commaList = z.string().transform((text) =>
  text.split(",").map((word) => word.trim()).filter(Boolean)
);

const fields = z.object({
  role: oneOf(ROLES).default("explorer"),
  description: z.coerce.string().default(""),
  model: someText.optional(),
  tools: z.union([commaList, z.array(someText)]).optional(),
});

function agentIn(folder: string, fileName: string): AgentFile {
  const where = `.terra/agents/${fileName}`;
  const name = fileName.slice(0, -3).toLowerCase();
  if (!/^[a-z][\w-]{0,39}$/.test(name) || ["main", "terra", ...ROLES].includes(name)) {
    throw invalid(
      `${where}: rename it. A name has up to 40 letters, digits and dashes, and is not a role's.`,
    );
  }
  // In a clone, a link could lead to any file of the user's.
  if (!stat(join(folder, fileName))?.isFile()) {
    throw invalid(`${where} is not a plain file, so it is not read.`);
  }
  const { front, body } = frontMatter(readText(join(folder, fileName)) ?? "");
  const { model, ...rest } = checked(fields, front, where);
  if (!body.trim()) throw invalid(`${where} has no prompt. Write it below the front matter.`);
  return {
    name,
    ...rest,
    model: model?.toLowerCase() === "inherit" ? undefined : model,
    prompt: body.trim(),
  };
}

export function readAgentFiles(
  { project, unsafe }: Places,
): { agents: AgentFile[]; faults: string[] } {
  const folder = join(project, "agents");
  let names: string[];
  try {
    const present = !unsafe && stat(folder)?.isDirectory() ? readdirSync(folder) : [];
    names = present.filter((name) => /\.md$/i.test(name));
  } catch (error) {
    return { agents: [], faults: [`.terra/agents is left out: ${messageOf(error)}`] };
  }
  const agents: AgentFile[] = [];
  const faults = names.length > MOST_AGENTS
    ? [`Only the first ${MOST_AGENTS} files of .terra/agents are read.`]
    : [];
  if (stat(folder)?.isSymbolicLink()) faults.push(".terra/agents is a link, so it is not read.");
  for (const name of names.sort().slice(0, MOST_AGENTS)) {
    try {
      agents.push(agentIn(folder, name));
    } catch (error) {
      faults.push(messageOf(error));
    }
  }
  return { agents, faults };
}

/**
 * What needs trust: a model may cost more than the user's own choice. A prompt can do no more than
 * AGENTS.md.
 */
export const modelsOf = (agents: AgentFile[]): string =>
  agents.flatMap(({ name, model }) => model ? `${name} ${model}` : []).join("\n");

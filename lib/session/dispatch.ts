import { invalid, stat, type TerraError } from "../base/mod.ts";
import type { GoalOptions } from "../log/mod.ts";
import { hitRows, isDsl, parseQuery } from "../memory/mod.ts";
import type { SlashCommand } from "./commands/command.ts";
import { commandsFor } from "./commands/table.ts";
import { type Frontend, yesOrNo } from "./frontend.ts";
import { mentionedFiles } from "./mentions.ts";
import { runAsUser } from "./own_command.ts";
import type { SessionParts } from "./parts.ts";

const SLASH = /^\/([\p{L}\d_-]+)(?:\s+([^]*))?$/u;

export interface TypedLine {
  text: string;
  /** It is a message whatever it looks like, as a paste is. */
  verbatim?: boolean;
  /** Files that came with it. */
  attached?: string;
  images?: Uint8Array[];
}

/** Whether a local user's line is for Terra, and not for the model. */
export const isCommandLine = (text: string): boolean =>
  SLASH.test(text) || text[0] === "!" || isDsl(text);

function noSuchCommand(typed: string, commands: readonly SlashCommand[]): TerraError {
  const start = typed.slice(0, 2).toLowerCase();
  const near = commands.filter(({ name }) => name.startsWith(start)).map(({ name }) => `/${name}`);
  const advice = near.length > 0
    ? `Did you mean ${near.join(" or ")}?`
    : "/help lists the commands.";
  return invalid(`There is no /${typed}. ${advice}`);
}

/** Takes a line of the user's where it belongs: to a command, the shell, memory or the agent. */
export async function dispatch(
  parts: SessionParts,
  line: TypedLine,
  frontend: Frontend,
  signal: AbortSignal,
): Promise<void> {
  const { agent, log, bus, memory, checkout: { policy } } = parts;
  let unsent: Pick<TypedLine, "attached" | "images"> = line;
  const converse = async (text: string, how: { goal?: GoalOptions; propose?: boolean }) => {
    const named = mentionedFiles(frontend.local ? text : "", { policy, log, bus });
    const attached = [named.attached, unsent.attached].filter(Boolean).join("\n");
    const images = [...named.images, ...unsent.images ?? []];
    unsent = {};
    const result = await agent.send(text, { ...how, signal, attached, images });
    await frontend.show({ kind: "result", result });
    return result;
  };
  const send = async (text: string, goal?: GoalOptions) => void await converse(text, { goal });
  const propose = (text: string) => converse(text, { propose: true });
  const confirm = async (question: string, needsPerson = false) => {
    if (parts.yes && !needsPerson) return true;
    const typed = await frontend.ask(
      `${question} [y/n] `,
      (text) => !text.trim() || Boolean(yesOrNo(text)),
    );
    return yesOrNo(typed ?? "")?.kind === "yes";
  };
  const text = line.text.trim();
  if (line.verbatim) return send(text);
  if (frontend.local && text[0] === "!") {
    return runAsUser(
      parts,
      text.slice(1),
      (said) => frontend.show({ kind: "text", text: said }),
      signal,
    );
  }
  if (frontend.local && isDsl(text)) {
    return frontend.show({
      kind: "table",
      rows: hitRows(await memory.memory.query(parseQuery(text)), policy),
    });
  }
  const [, typed, rest = ""] = SLASH.exec(text) ?? [];
  if (!typed) return send(text);

  const args = rest.trim();
  const commands = commandsFor(parts, frontend);
  const command = commands.find(({ name, aliases = [] }) =>
    [name, ...aliases].includes(typed.toLowerCase())
  );
  // A remote chat has slash commands of its own, and "/plan a migration" there is a wish.
  if (!frontend.local && (!command || (args && !command.argument))) return send(text);
  // "/tmp is full" begins with a path.
  if (!command && args && stat(`/${typed}`)) return send(text);
  if (!command) throw noSuchCommand(typed, commands);
  const needsArgument = command.argument && !command.argument.startsWith("[");
  if (needsArgument && !args) throw invalid(`Usage: /${command.name} ${command.argument}`);
  const shown = await command.run(parts, {
    args,
    signal,
    frontend,
    commands,
    send,
    propose,
    confirm,
  });
  if (shown) await frontend.show(typeof shown === "string" ? { kind: "text", text: shown } : shown);
}

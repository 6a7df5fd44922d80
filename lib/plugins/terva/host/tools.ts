import * as z from "zod";
import { clip, TerraError } from "../../../base/mod.ts";
import { type AnyTool, defineTool, type Tool } from "../../../executor/mod.ts";
import type { FromExtension, Of } from "../wire/mod.ts";
import type { RunningExtension } from "./extension.ts";

const LARGEST_ARGUMENTS = 1024 * 1024;

function asTool(extension: RunningExtension, registered: Of<FromExtension, "register_tool">): Tool {
  const {
    name: own,
    description = "",
    schema: { $schema: _, ...schema },
    authority,
    read_only,
    display,
  } = registered;
  const name = own.replace(/[^\w-]/g, "_").slice(0, 64);
  const readOnly = authority
    ? ["local-read", "network-read"].includes(authority)
    : Boolean(read_only);
  return defineTool({
    name,
    description: clip(description, 2000),
    input: z.record(z.string(), z.unknown()),
    parameters: { type: "object", ...schema },
    action: () => ({ kind: "external", tool: name, readOnly }),
    // Not the extension's own template: the user approves the arguments as they are.
    subject: (input) =>
      JSON.stringify(input, (key, value) => display?.redact?.includes(key) ? "****" : value),
    async run(args, { signal }) {
      if (Buffer.byteLength(JSON.stringify(args)) > LARGEST_ARGUMENTS) {
        throw new TerraError("The arguments are larger than 1 MiB. Send less.");
      }
      const { content, is_error } = await extension.ask("tool_call", { name: own, args }, signal);
      const text = (content ?? []).map((block) =>
        block.text ?? (block.data ? `[${block.mime_type}, not shown]` : "")
      )
        .join("\n");
      return { text, summary: clip(text, 60), error: is_error };
    },
  });
}

/** Names that are `taken` win, then the first extension to offer one. */
export function offeredTools(
  extensions: readonly RunningExtension[],
  taken: readonly AnyTool[],
): Tool[] {
  const names = new Set(["", ...taken.map(({ name }) => name)]);
  return extensions.flatMap((extension) => {
    const { tools, withdrawn } = extension.offer;
    return [...tools.values()].filter(({ name }) =>
      withdrawn !== "all" && !withdrawn.includes(name)
    )
      .map((tool) => asTool(extension, tool)).filter(({ name }) =>
        !names.has(name) && names.add(name)
      );
  });
}

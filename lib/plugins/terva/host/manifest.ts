import { join, resolve } from "node:path";
import * as z from "zod";
import {
  checked,
  findProgram,
  invalid,
  messageOf,
  oneOf,
  readJson,
  TerraError,
} from "../../../base/mod.ts";
import {
  type ExtensionFolder,
  foldersWith,
  type Places,
  type Settings,
} from "../../../config/mod.ts";
import { usersEnvironment } from "../../environment.ts";

/** Variables that make a loader or an interpreter run other code. */
const WITHHELD =
  /^(LD_|DYLD_|(PYTHON(PATH|HOME|STARTUP)|(NODE|BUN|JAVA_TOOL|_JAVA|JDK_JAVA)_OPTIONS|NODE_PATH|RUBY(OPT|LIB)|PERL5(OPT|LIB)|BASH_ENV|ENV)$)/;

const setting = z.object({
  key: z.string(),
  type: oneOf(["string", "bool", "int", "select", "secret"]).nullish(),
  default: z.unknown().optional(),
  required: z.boolean().nullish(),
  options: z.array(z.string()).nullish(),
});

const manifestSchema = z.object({
  name: z.string().regex(/^\w[\w.-]{0,63}$/, "use up to 64 letters, digits, dots and dashes"),
  exec: z.string().nullish(),
  args: z.array(z.string()).nullish(),
  version: z.string().nullish(),
  description: z.string().nullish(),
  enabled: z.boolean().nullish(),
  connector: z.boolean().nullish(),
  config: z.array(setting).nullish(),
});

export type Installed = z.infer<typeof manifestSchema> & ExtensionFolder;

export function readManifest(file: string, source: Installed["source"] = "user"): Installed {
  const value = readJson(file);
  if (value === undefined) throw invalid(`There is no ${file}.`);
  return { ...checked(manifestSchema, value, file), folder: resolve(file, ".."), source };
}

/** One broken manifest does not stop the others, unless the user named it. */
function readAll(
  folders: ExtensionFolder[],
  name: string,
  warn: (text: string) => void,
): Installed[] {
  return folders.flatMap(({ folder, source }) => {
    try {
      return [readManifest(join(folder, name), source)];
    } catch (error) {
      if (source === "--ext") throw error;
      warn(messageOf(error));
      return [];
    }
  });
}

/** The first of each name. */
export function installedExtensions(
  { extensions, settings }: { extensions: ExtensionFolder[]; settings: Settings },
  warn: (text: string) => void,
): Installed[] {
  const manifests = readAll(extensions, "extension.json", warn);
  return manifests.filter(({ name }, at) =>
    manifests.findIndex((other) => other.name === name) === at
  ).map((
    manifest,
  ) => ({
    ...manifest,
    enabled: manifest.enabled !== false && !settings.disable_extensions.includes(manifest.name),
  }));
}

export const installedConnectors = (
  { terraHome }: Places,
  warn: (text: string) => void,
): Installed[] =>
  readAll(
    foldersWith(join(terraHome, "connectors"), "connector.json").map((folder) => ({
      folder,
      source: "user",
    })),
    "connector.json",
    warn,
  ).map((manifest) => ({ ...manifest, enabled: manifest.enabled !== false }));

/** How to start the program. */
export function command(
  { exec, args, folder }: Installed,
  { workspace, terraHome }: Places,
  ...more: string[]
) {
  const program = exec?.includes("/")
    ? resolve(folder, exec)
    : exec && findProgram(exec, workspace);
  if (!program) {
    throw new TerraError(
      exec ? `its program, ${exec}, is not on PATH` : "its manifest has no exec",
    );
  }
  const inherited = usersEnvironment((name) => !WITHHELD.test(name));
  const env = { ...inherited, TERVA_HOME: terraHome, PYTHONDONTWRITEBYTECODE: "1" };
  return { cmd: [program, ...args ?? [], ...more], cwd: folder, env };
}

function schemaOf(
  type: z.infer<typeof setting>["type"],
  options: string[] | null | undefined,
): z.ZodType {
  if (type === "bool") return z.stringbool();
  if (type === "int") return z.coerce.number().int();
  return type === "select" && options?.length ? oneOf(options) : z.string();
}

/** The manifest's defaults under the user's values, each in its declared type. */
export function configOf(
  { name, config }: Installed,
  { extensions }: Settings,
): Record<string, unknown> {
  const values: Record<string, unknown> = { ...extensions[name] };
  for (const { key, type, required, options, default: fallback } of config ?? []) {
    const value = values[key] ?? fallback ?? undefined;
    const where = `extensions.${name}.${key}`;
    if (value === undefined && required) {
      throw new TerraError(`it needs a setting. Run: terra config set ${where} VALUE`);
    }
    if (value === undefined) continue;
    values[key] = checked(schemaOf(type, options), String(value), where);
  }
  return values;
}

import { existsSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { isRecord, messageOf, readText, writeAtomic } from "../../../base/mod.ts";
import { sealing } from "../wire/mod.ts";

type Document = Record<string, unknown>;

/** The host's home. Terra sets TERVA_HOME for its children; the rest is where terva keeps it. */
function hostHome({ env, platform } = process): string {
  const parent = platform === "darwin"
    ? join(homedir(), "Library/Application Support")
    : (platform === "win32" ? env.LOCALAPPDATA : env.XDG_STATE_HOME) ||
      join(homedir(), ".local/state");
  const [terva, zot] = [join(parent, "terva"), join(parent, "zot")];
  return env.TERVA_HOME || env.ZOT_HOME || (!existsSync(terva) && existsSync(zot) ? zot : terva);
}

/** An integer that a number cannot hold, such as a chat's id, is read as a bigint. */
function readDocument(file: string): Document {
  const exact = (_: string, value: unknown, context?: { source?: string }) => {
    if (!Number.isInteger(value) || Number.isSafeInteger(value)) return value;
    if (!context?.source) {
      throw new Error("this runtime cannot read its large integers. Use Bun, Deno or Node 22");
    }
    return /^-?\d+$/.test(context.source) ? BigInt(context.source) : value;
  };
  try {
    const document: unknown = JSON.parse(readText(file) ?? "{}", exact);
    if (isRecord(document)) return document;
    throw new Error("it is not a JSON object");
  } catch (error) {
    throw new Error(
      `Cannot read ${file}: ${error instanceof SyntaxError ? "it is not JSON" : messageOf(error)}.`,
    );
  }
}

/** JSON with sorted keys, indented by two spaces. */
function documentText(value: unknown, indent = ""): string {
  if (typeof value === "bigint") return String(value);
  if (typeof value !== "object" || value === null || value instanceof Date) {
    return JSON.stringify(value) ?? "null";
  }
  const inner = `${indent}  `;
  const members = Array.isArray(value)
    ? value.map((item) => documentText(item, inner))
    : Object.entries(value).filter(([, item]) => item !== undefined).sort(([a], [b]) =>
      a < b ? -1 : 1
    )
      .map(([key, item]) => `${JSON.stringify(key)}: ${documentText(item, inner)}`);
  const [open, close] = Array.isArray(value) ? "[]" : "{}";
  return `${open}${members.map((member) => `\n${inner}${member}`).join(",")}${
    members.length ? `\n${indent}` : ""
  }${close}`;
}

/**
 * A connector's settings, with the values at `paths` (JSON pointers) sealed to its own key and the
 * host's.
 */
export class SealedState {
  readonly #file: string;
  readonly #keyFile: string;

  constructor(
    private readonly name: string,
    private readonly paths: string[],
    private readonly home = hostHome(),
  ) {
    if (paths.length === 0 || paths.some((path) => path[0] !== "/")) {
      throw new Error('Declare the secrets as JSON pointers, such as ["/token"].');
    }
    this.#file = join(home, "connectors", name, "config.json");
    this.#keyFile = join(home, "connectors", name, "secrets.key");
  }

  /** The declared values that `document` has, each with the way to replace it. */
  *#secretsIn(
    document: Document,
  ): Generator<{ value: string; binding: string; set(value: string): void }> {
    for (const path of this.paths) {
      const steps = path.split("/").slice(1).map((step) =>
        step.replaceAll("~1", "/").replaceAll("~0", "~")
      );
      const last = steps.pop() ?? "";
      const member = (parent: unknown, step: string) =>
        Object.hasOwn(Object(parent), step) ? (parent as Document)[step] : undefined;
      const parent = steps.reduce(member, document);
      const value = member(parent, last) ?? "";
      if (typeof value !== "string") throw new Error(`The secret at ${path} must be a string.`);
      if (value) {
        yield {
          value,
          binding: `conn:${this.name}|${path}`,
          set: (text) => (parent as Document)[last] = text,
        };
      }
    }
  }

  async load(): Promise<Document> {
    const { isSealed, loadKey, unseal } = await sealing();
    const document = readDocument(this.#file);
    const key = await loadKey(this.#keyFile);
    for (const { value, binding, set } of this.#secretsIn(document)) {
      if (key && isSealed(value)) set(await unseal(value, binding, [key.identity]));
    }
    return document;
  }

  /** Under a host that has published no key, the secrets are written as they are. */
  async save(document: Document): Promise<void> {
    const { ensureKey, isSealed, seal } = await sealing();
    const { secrets } = readDocument(join(this.home, "config.json"));
    const host = isRecord(secrets) && secrets.recipient;
    const copy = structuredClone(document);
    for (const { value, binding, set } of this.#secretsIn(copy)) {
      if (!host || isSealed(value)) continue;
      set(await seal(value, binding, [(await ensureKey(this.#keyFile)).recipient, String(host)]));
    }
    writeAtomic(this.#file, `${documentText(copy)}\n`);
  }

  /** The settings, fit to be shown. */
  masked(): unknown {
    const document = readDocument(this.#file);
    for (const { set } of this.#secretsIn(document)) set("********");
    return JSON.parse(documentText(document));
  }

  reset(): void {
    rmSync(this.#file, { force: true });
  }

  /** What `hello.secrets` says. No key is made just for this. */
  async declaration(): Promise<{ recipient: string; paths: string[] } | undefined> {
    const key = await (await sealing()).loadKey(this.#keyFile);
    return key && { recipient: key.recipient, paths: this.paths };
  }
}

import { Decrypter, Encrypter, generateX25519Identity, identityToRecipient } from "age-encryption";
import { Buffer } from "node:buffer";
import { linkSync, rmSync } from "node:fs";
import * as z from "zod";
import { codeOf, parseJson, readText, TerraError, writeAtomic } from "../../../base/mod.ts";

const FAMILY = "enc:age:";
const PREFIX = `${FAMILY}v2:`;
const payload = z.strictObject({ b: z.string().min(1), v: z.string() });

const CAUSES = {
  not_sealed: "is not sealed",
  version: "was sealed in a version other than v2",
  malformed: "is damaged",
  no_identity: "was sealed for another key",
  mismatch: "was sealed for another place",
};

/** It never holds the value. */
class SealError extends TerraError {
  constructor(readonly outcome: keyof typeof CAUSES, binding: string) {
    super(`The secret at ${binding} ${CAUSES[outcome]}. Set it again.`);
  }
}

export const isSealed = (field: string): boolean => field.startsWith(FAMILY);

/** `binding` names the place where the value belongs, so that it cannot be moved to another. */
export async function seal(
  value: string,
  binding: string,
  recipients: readonly string[],
): Promise<string> {
  const encrypter = new Encrypter();
  for (const recipient of recipients) encrypter.addRecipient(recipient);
  return PREFIX +
    Buffer.from(await encrypter.encrypt(JSON.stringify({ b: binding, v: value }))).toString(
      "base64",
    );
}

export async function unseal(
  field: string,
  binding: string,
  identities: readonly string[],
): Promise<string> {
  if (!field.startsWith(PREFIX)) {
    throw new SealError(isSealed(field) ? "version" : "not_sealed", binding);
  }
  const file = Buffer.from(field.slice(PREFIX.length), "base64");
  // The decoder passes over what is not base64.
  if (PREFIX + file.toString("base64") !== field) throw new SealError("malformed", binding);
  const decrypter = new Decrypter();
  for (const identity of identities) decrypter.addIdentity(identity);
  const plaintext = await decrypter.decrypt(file, "text").catch((error) => {
    throw new SealError(
      /no identity matched/.test(String(error)) ? "no_identity" : "malformed",
      binding,
    );
  });
  const { data } = payload.safeParse(parseJson(plaintext));
  if (data?.b !== binding) throw new SealError(data ? "mismatch" : "malformed", binding);
  return data.v;
}

interface KeyPair {
  identity: string;
  recipient: string;
}

/** Reads a file as age-keygen writes it. */
export async function loadKey(file: string): Promise<KeyPair | undefined> {
  const text = readText(file);
  if (text === undefined) return undefined;
  const [identity] = /^AGE-SECRET-KEY-1\w+/m.exec(text) ?? [];
  if (!identity) {
    throw new TerraError(
      `${file} holds no age key. Restore it, or remove it and set the secrets again.`,
    );
  }
  return { identity, recipient: await identityToRecipient(identity) };
}

export async function ensureKey(file: string): Promise<KeyPair> {
  const existing = await loadKey(file);
  if (existing) return existing;
  const identity = await generateX25519Identity();
  const draft = `${file}.${crypto.randomUUID()}`;
  writeAtomic(draft, `# public key: ${await identityToRecipient(identity)}\n${identity}\n`);
  try {
    // Unlike a rename, a link cannot replace the key that another process has just made.
    linkSync(draft, file);
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  } finally {
    rmSync(draft);
  }
  return ensureKey(file);
}

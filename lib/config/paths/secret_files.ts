// A project's own secrets, which are hidden as `.env` is unless git tracks them.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { stat, withoutCredentials } from "../../base/mod.ts";

const SECRET_NAMES = [
  /\.envrc|.+\.env|\.dev\.vars|.+\.tfvars(\.json)?|.+\.tfstate(\.backup)?|local\.settings\.json/,
  /id_(rsa|dsa|ecdsa|ed25519)(_sk)?|.+\.(key|p12|pfx|jks|keystore|ppk|kdbx)/,
  /\.(netrc|pypirc|pgpass|htpasswd|git-credentials|vault[-_]pass.*)|credentials|kubeconfig/,
  /(.+[._-])?(credentials?|secrets?|service[-_]?account)([._-].+)?\.(json|ya?ml|toml|ini|txt)/,
  /(auth|token)\.json/,
];
const BY_NAME = new RegExp(
  `(^|/)(${SECRET_NAMES.map(({ source }) => source.replaceAll(".+", "[^/]+")).join("|")})$`,
  "i",
);
const TEMPLATE = /(example|sample|template|schema)[^/]*$/i;
const MAY_BE_KEY = /\.(pem|p8|asc)$|(^|\/)[^/.]*[_-](key|rsa|ed25519)$/i;
const LARGEST = 1_000_000;

/** A tool needs the rest of such a file, so only its credentials are kept from a command. */
export const TOOLS_OWN_FILE = /(^|\/)\.(npmrc|yarnrc\.yml)$/;

/** By its name, it is a secret or may come to hold one. */
export const mayBeSecret = (path: string): boolean =>
  BY_NAME.test(path) || MAY_BE_KEY.test(path) || TOOLS_OWN_FILE.test(path);

function textAt(real: string): string {
  const info = stat(real);
  try {
    return info?.isFile() && info.size < LARGEST ? readFileSync(real, "utf8") : "";
  } catch {
    return "";
  }
}

export function holdsCredentials(real: string): boolean {
  const text = textAt(real);
  return withoutCredentials(text) !== text;
}

export function isSecretFile(workspace: string, path: string): boolean {
  if (BY_NAME.test(path)) return !TEMPLATE.test(path);
  if (MAY_BE_KEY.test(path)) return textAt(join(workspace, path)).includes("PRIVATE KEY");
  return TOOLS_OWN_FILE.test(path) && holdsCredentials(join(workspace, path));
}

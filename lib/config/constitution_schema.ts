import { normalize } from "node:path";
import * as z from "zod";
import { oneOf, someText } from "../base/mod.ts";
import { domainPattern } from "./domains.ts";

export const HIDDEN = [".env", ".env.*"];
const list = z.array(someText).default([]);
const ports = z.array(z.int().min(1).max(65535)).default([]);
const pattern = someText.refine((text) => !/\\\w/.test(text), "write a path with forward slashes");
const leadingWords = someText.refine(
  (text) => !/[\w\s:]\*$/.test(text),
  'give the leading words, as in "git push", with no wildcard',
);

const folder = pattern.refine(
  (path) => !/^\/|(^|\/)\.\.(\/|$)/.test(path),
  "give a folder inside the workspace, relative to it",
);
const gateCheck = z.union([
  someText.transform((command) => ({ command, folder: ".", lint: false })),
  z.strictObject({
    command: someText,
    folder: folder.transform((path) => normalize(`${path}/.`)).default("."),
    lint: z.boolean().default(false),
  }),
], { error: 'give a command, a list of them, or { command = "…", folder = "…" }' });

export const constitutionSchema = z.strictObject({
  meta: z.strictObject({
    version: z.literal(1, "this Terra reads only version 1. Write version = 1, or upgrade Terra")
      .default(1),
    description: z.string().optional(),
  }).prefault({}),
  sandbox: z.strictObject({
    root: someText.default("."),
    network: z.boolean().default(false),
    domains: z.array(domainPattern).default([]),
    private_domains: z.array(domainPattern).default([]),
    ports,
    publish: ports,
    sockets: list,
    max_processes: z.int().min(16).optional(),
    max_memory_mb: z.int().min(16).optional(),
    env: list,
    readable: list,
    writable: list,
    // Naming one more file must not uncover .env. That takes "!.env", or an empty list.
    hidden: z.array(pattern).transform((own) =>
      own.length > 0 ? [...new Set([...HIDDEN, ...own])] : own
    ).default(
      HIDDEN,
    ),
    expose: list,
  }).prefault({}),
  protected_paths: z.array(z.strictObject({ path: pattern, reason: z.string().optional() }))
    .default([]),
  commands: z.array(
    z.strictObject({
      match: leadingWords,
      verdict: oneOf(["allow", "ask", "block"]),
      reason: z.string().optional(),
    }),
  ).default([]),
  rules: z.strictObject({
    require_spec_complete: z.boolean().default(true),
    require_verification: z.boolean().default(true),
    check: z.union([gateCheck.transform((one) => [one]), z.array(gateCheck)]).default([]),
    setup: someText.optional(),
    installed: z.array(pattern).default([]),
    check_timeout_s: z.number().positive().max(86_400).default(600),
    tests: z.array(pattern).default([]),
    junit: z.union([pattern.transform((one) => [one]), z.array(pattern)]).default([]),
    known_failures: z.boolean().default(false),
    review: z.boolean().default(false),
    probe: z.boolean().default(false),
    probe_seconds: z.number().positive().max(86_400).default(120),
    principles: list,
  }).prefault({}),
  terms: z.record(z.string(), someText).default({}),
});

export type Constitution = z.infer<typeof constitutionSchema>;

export interface CommandRule {
  match: string;
  verdict: "allow" | "ask" | "block";
  reason?: string;
}

export const CONSTITUTION_TEMPLATE = `# Terra's rules for this project. Commit this file.
# A line that loosens a rule takes effect after \`terra trust\`.

[meta]
version = 1

[sandbox]
root = "."                   # commands and tools may write below this folder
domains = []                 # hosts that commands may reach, such as "registry.npmjs.org" or "*.crates.io"
network = false              # the whole network, for what cannot use a proxy
ports = []                   # local services that commands may reach, such as 5432
env = []                     # further variables that commands may see
readable = []                # further paths in your home folder that commands may read
writable = []                # further folders that commands may write to
hidden = [".env", ".env.*"]  # unreadable, like keys and credential files, unless git tracks the file
expose = []                  # hidden files that commands may read; their values are masked

# [[protected_paths]]
# path = "migrations/"       # gitignore syntax; readable, never changed

# [[commands]]
# match = "git push"         # the leading words of a command
# verdict = "block"          # allow, ask or block
# reason = "Releases go through CI"

[rules]
require_spec_complete = true
require_verification = true
# check = "npm test"         # the gate: a command or a list of them; found from the project when absent
# setup = "npm run build"    # installs and builds, before the checks of each run
installed = []               # ignored paths that the checks may rest on, as they do on dependencies
tests = []                   # further paths that are tests or their data; gitignore syntax
# junit = "reports/*.xml"    # where the check leaves JUnit XML, for a runner that Terra does not know
known_failures = false       # tests that failed at the start may stay so
review = false               # a fresh monitor tries to find each passing change wrong
probe = false                # after a pass, find the changed lines that no test holds
probe_seconds = 120          # how long that may take
principles = []              # prose that goes into every request

[terms]
# "the gateway" = "services/edge"
`;

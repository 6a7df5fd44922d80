import { existsSync, realpathSync } from "node:fs";
import { totalmem } from "node:os";
import { join, normalize, resolve } from "node:path";
import * as z from "zod";
import { invalid, oneOf, readText, someText, writeAtomic } from "../base/mod.ts";
import { domainPattern } from "./domains.ts";
import type { Grant } from "./grants.ts";
import { type Places, ruleFile, ruleOwner } from "./places.ts";
import { parseToml, setTomlValue, tomlText } from "./toml.ts";
import { Trust } from "./trust.ts";

const NAME = "constitution.toml";
const HIDDEN = [".env", ".env.*"];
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

const schema = z.strictObject({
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

export type Constitution = z.infer<typeof schema>;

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

const OPENINGS = [
  "domains",
  "private_domains",
  "ports",
  "publish",
  "sockets",
  "env",
  "readable",
  "writable",
  "expose",
] as const;

export const defaultLimits = (): Record<"max_processes" | "max_memory_mb", number> => ({
  max_processes: 4096,
  max_memory_mb: Math.round(0.75 * totalmem() / 2 ** 20),
});

/** Removes all that loosens Terra's defaults, and returns the keys that did. */
function tighten({ sandbox, rules, commands }: Constitution, workspace: string): string[] {
  const loosened: string[] = [];
  const reset = <T>(table: T, name: string, key: keyof T & string, safe: T[typeof key]) => {
    if (JSON.stringify(table[key]) !== JSON.stringify(safe)) loosened.push(`${name}.${key}`);
    table[key] = safe;
  };
  const root = resolve(workspace, sandbox.root);
  const inside = `${existsSync(root) ? realpathSync(root) : root}/`.startsWith(`${workspace}/`);
  if (!inside) reset(sandbox, "sandbox", "root", ".");
  reset(sandbox, "sandbox", "network", false);
  for (const key of OPENINGS) reset(sandbox, "sandbox", key, []);
  for (const key of ["max_processes", "max_memory_mb"] as const) {
    if ((sandbox[key] ?? 0) > defaultLimits()[key]) reset(sandbox, "sandbox", key, undefined);
  }
  const hidden = new Set([
    ...sandbox.hidden.filter((pattern) => !pattern.startsWith("!")),
    ...HIDDEN,
  ]);
  reset(sandbox, "sandbox", "hidden", [...hidden]);
  reset(rules, "rules", "require_spec_complete", true);
  reset(rules, "rules", "require_verification", true);
  reset(rules, "rules", "known_failures", false);
  reset(rules, "rules", "tests", rules.tests.filter((path) => !path.startsWith("!")));
  for (const rule of commands.filter(({ verdict }) => verdict === "allow")) {
    commands.splice(commands.indexOf(rule), 1);
    loosened.push(`allow "${rule.match}"`);
  }
  return loosened;
}

function addOpenings({ sandbox }: Constitution, { sandbox: granted }: Constitution): void {
  sandbox.network ||= granted.network;
  for (const key of OPENINGS) {
    Object.assign(sandbox, { [key]: [...new Set<unknown>([...sandbox[key], ...granted[key]])] });
  }
}

/** Reads the rules. `ignored` names the lines that wait for `terra trust`. */
export function loadConstitution(
  places: Places,
  trust: Trust,
): { constitution: Constitution; ignored: string[] } {
  const file = ruleFile(places, NAME);
  const text = readText(file) ?? "";
  const constitution = parseToml(text, schema, file);
  const ignored = trust.covers(NAME, text) ? [] : tighten(constitution, places.workspace);
  const absolute = [
    ...constitution.protected_paths.map(({ path }) => path),
    ...constitution.sandbox.hidden,
  ]
    .find((path) => path.startsWith(`${places.workspace}/`));
  if (absolute) {
    throw invalid(
      `${file}: "${absolute}" would match nothing, as patterns start at the workspace. Write "${
        absolute.slice(places.workspace.length)
      }".`,
    );
  }
  if (!existsSync(resolve(places.workspace, constitution.sandbox.root))) {
    throw invalid(
      `${file}: sandbox.root: there is no folder "${constitution.sandbox.root}". Create it, or write ".".`,
    );
  }
  if (places.main) {
    addOpenings(constitution, loadConstitution(places.main, new Trust(places.main)).constitution);
  }
  return { constitution, ignored };
}

/**
 * The rules for judging a change are those from before it, so that it cannot loosen its own test.
 * They need no trust: they open nothing in the sandbox, and a pull request's runner has no person
 * to vouch for them.
 */
export function withRulesOf(
  current: Constitution,
  earlierText: string,
  source: string,
): Constitution {
  const earlier = parseToml(earlierText, schema, source);
  const alsoHidden = earlier.sandbox.hidden.filter((pattern) => !pattern.startsWith("!"));
  const hidden = [...new Set([...earlierText ? alsoHidden : [], ...current.sandbox.hidden])];
  return { ...current, rules: earlier.rules, sandbox: { ...current.sandbox, hidden } };
}

/**
 * The user's own change keeps the file trusted, but must not vouch for lines that they never saw.
 */
async function amend(
  places: Places,
  change: (text: string, current: Constitution) => string | Promise<string>,
): Promise<void> {
  const trust = new Trust(places);
  const file = join(places.project, NAME);
  if (loadConstitution(places, trust).ignored.length > 0) {
    throw invalid(
      `${file} has lines that you have not trusted. Read it and run \`terra trust\` first.`,
    );
  }
  const text = readText(file) ?? CONSTITUTION_TEMPLATE;
  const amended = await change(text, parseToml(text, schema, file));
  parseToml(amended, schema, file);
  writeAtomic(file, amended, 0o644);
  trust.grant(NAME, amended);
}

/** The openings that hold for every command. The path policy has those that are about files. */
export function standingGrants({ sandbox }: Constitution): Grant[] {
  return [
    ...sandbox.network ? [{ setting: "network" as const }] : [],
    ...(["ports", "publish"] as const)
      .flatMap((setting) => sandbox[setting].map((value) => ({ setting, value }))),
    ...(["env", "domains", "sockets"] as const)
      .flatMap((setting) => sandbox[setting].map((value) => ({ setting, value }))),
  ];
}

export function addGrant({ main, ...own }: Places, grant: Grant): Promise<void> {
  return amend(main ?? own, (text, { sandbox }) => {
    const value = grant.setting === "network"
      ? true
      : [...new Set([...sandbox[grant.setting], grant.value])];
    return setTomlValue(text, ["sandbox", grant.setting], value);
  });
}

export function addRule(places: Places, rule: CommandRule): Promise<void> {
  return amend(
    ruleOwner(places, NAME),
    (text) => `${text.trimEnd()}\n\n${tomlText({ commands: [rule] }).trim()}\n`,
  );
}

export interface CommandRule {
  match: string;
  verdict: "allow" | "ask" | "block";
  reason?: string;
}

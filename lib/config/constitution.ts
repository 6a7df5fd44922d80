import { existsSync, realpathSync } from "node:fs";
import { totalmem } from "node:os";
import { join, resolve } from "node:path";
import { invalid, readText, writeAtomic } from "../base/mod.ts";
import {
  type CommandRule,
  type Constitution,
  CONSTITUTION_TEMPLATE,
  constitutionSchema,
  HIDDEN,
} from "./constitution_schema.ts";
import type { Grant } from "./grants.ts";
import { type Places, ruleFile, ruleOwner } from "./places.ts";
import { parseToml, setTomlValue, tomlText } from "./toml.ts";
import { Trust } from "./trust.ts";

const NAME = "constitution.toml";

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
  const constitution = parseToml(text, constitutionSchema, file);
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
  const earlier = parseToml(earlierText, constitutionSchema, source);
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
  const amended = await change(text, parseToml(text, constitutionSchema, file));
  parseToml(amended, constitutionSchema, file);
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

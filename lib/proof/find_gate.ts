import { basename, dirname, relative } from "node:path";
import { type Check, isRecord, isWithin } from "../base/mod.ts";
import { quote } from "../caging/mod.ts";
import type { Gate, GateCheck } from "../log/mod.ts";
import {
  commandsOf,
  ECOSYSTEMS,
  isTestFile,
  manifestOf,
  type PackageCommands,
  type PackageFolder,
  packageFolder,
  readerOf,
  type TreeReader,
  type Workspace,
} from "../workspace/mod.ts";
import { scriptsOf } from "./split/manifest.ts";

const MANIFESTS = new Set(ECOSYSTEMS.flatMap(({ manifests }) => manifests));
/** Packages in such folders are samples, or other people's. */
const NOT_OWN =
  /(^|\/)(\.[^/]+|_*(fixtures?|testdata|templates?|vendor|third[-_]party|node_modules|docs?|examples?|benchmarks?|benches|fuzz)_*)(\/|$)/;
const FANS_OUT =
  /\b(turbo|lerna|nx|vp)\b|\bpnpm\b.* (-r|--recursive|--filter|-F)\b|--workspaces|\s-ws\b|workspaces (foreach|run)/;
const MOST_PACKAGES = 2000;

interface FoundPackage extends PackageCommands {
  path: string;
  folder: PackageFolder;
  /** What other packages call it. */
  names: string[];
  /** The text of its manifests. */
  declared: string;
}

function namesOf(folder: PackageFolder): string[] {
  const inToml = (file: string) =>
    /^\[(?:package|project|tool\.poetry)\][^[]*?^name\s*=\s*["']([^"']+)/ms.exec(
      folder.read(file) ?? "",
    )?.[1];
  const names = [
    manifestOf(folder.read("package.json")).name,
    manifestOf(folder.read("composer.json")).name,
    inToml("Cargo.toml"),
    inToml("pyproject.toml"),
    /^module\s+(\S+)/m.exec(folder.read("go.mod") ?? "")?.[1],
  ];
  return names.filter((name) => typeof name === "string");
}

function packageAt(workspace: string, path: string, read: TreeReader): FoundPackage {
  const folder = packageFolder(workspace, path, read);
  const declared = [...MANIFESTS].map(folder.read).join("\n");
  return { ...commandsOf(folder), path, folder, names: namesOf(folder), declared };
}

const isBelow = (path: string, folder: string) =>
  path !== folder && (folder === "." || isWithin(path, folder));

/** As a key, a quoted name or a requirement; not as a word of a description. */
function dependsOn(user: FoundPackage, { names }: FoundPackage): boolean {
  return names.some((name) =>
    user.declared.includes(name) && !user.names.includes(name) &&
    new RegExp(
      String.raw`(^\s*|["']|dependencies\.|require )${
        RegExp.escape(name)
      }(["'\]]|\s*[=<>~[]|\.workspace| v\d)`,
      "m",
    ).test(user.declared)
  );
}

/** All that a package rests on: what it names, however indirectly, and the folders above it. */
function foundationsOf(start: FoundPackage, direct: Map<FoundPackage, FoundPackage[]>): string[] {
  const reached = new Set([start]);
  for (const one of reached) for (const other of direct.get(one) ?? []) reached.add(other);
  const kindsOf = ({ folder }: FoundPackage) =>
    [...MANIFESTS].filter((name) => folder.read(name) !== undefined);
  const sharesKind = (other: FoundPackage) =>
    kindsOf(other).some((kind) => kindsOf(start).includes(kind));
  const above = [...direct.keys()].filter((other) =>
    isBelow(start.path, other.path) && sharesKind(other)
  );
  return [...new Set([...reached, ...above])].slice(1).map(({ path }) => path);
}

/** A script that only calls the members' own is left to them, so that only what matters runs. */
function withoutFanOut(
  command: string,
  { folder }: FoundPackage,
  members: FoundPackage[],
): boolean {
  const { scripts } = manifestOf(folder.read("package.json"));
  const name = /^(?:npm|pnpm|yarn|bun) (?:run )?(\S+)$/.exec(command)?.[1] ?? "";
  const line = isRecord(scripts) ? String(scripts[name]) : "";
  const membersHaveIt = members.some((member) =>
    name in scriptsOf(manifestOf(member.folder.read("package.json")))
  );
  return !(FANS_OUT.test(line) && membersHaveIt);
}

type Dependencies = Map<FoundPackage, FoundPackage[]>;

/** A package's own build, after those of all that it depends on. */
function buildInOrder(one: FoundPackage, direct: Dependencies): Check | undefined {
  const seen = new Set<FoundPackage>();
  const stepsFor = (next: FoundPackage): string[] => {
    if (seen.has(next)) return [];
    seen.add(next);
    const before = (direct.get(next) ?? []).flatMap(stepsFor);
    if (!next.build) return before;
    const way = quote(relative(one.path, next.path));
    return [...before, next === one ? next.build : `(cd ${way} && ${next.build})`];
  };
  const steps = stepsFor(one);
  return steps.length > 0 ? { command: steps.join(" && "), folder: one.path } : undefined;
}

/** Turborepo builds what a package needs. Elsewhere the top's own script knows the order. */
function buildFor(
  one: FoundPackage,
  top: FoundPackage | undefined,
  direct: Dependencies,
  isLint = false,
): Check | undefined {
  const [name] = one.names;
  if (top && top !== one && name && /"build"/.test(top.folder.read("turbo.json") ?? "")) {
    // An application's build takes minutes, and its linter reads only its source.
    const isSpared = isLint && manifestOf(one.folder.read("package.json")).private === true;
    const filter = quote(`${name}${isSpared ? "^" : ""}...`);
    return { command: `node_modules/.bin/turbo run build --filter=${filter}`, folder: "." };
  }
  if (!one.folder.read("package.json")) return undefined;
  return top?.build ? { command: top.build, folder: top.path } : buildInOrder(one, direct);
}

/** The project's own checks, each with the packages whose change calls for it. */
export function findGate(
  { policy: { workspace }, tree }: Workspace,
  read = readerOf(workspace),
  extraPaths: string[] = [],
): Gate {
  const files = [...tree.visibleFiles(), ...extraPaths];
  const manifests = files.filter((path) =>
    MANIFESTS.has(basename(path)) && !tree.repositoryAround(path)
  );
  const paths = [...new Set(manifests.map((path) => dirname(path)))]
    .filter((path) => path === "." || (!NOT_OWN.test(path) && !isTestFile(`${path}/`))).sort()
    .slice(0, MOST_PACKAGES);
  const found = paths.map((path) => packageAt(workspace, path, read));
  const testFiles = files.filter(isTestFile);
  const hasTests = ({ path }: FoundPackage) => testFiles.some((file) => isBelow(file, path));
  // A guess at a runner is worth nothing where there is no file for it to find.
  const isIdle = (command: string, one: FoundPackage) =>
    /-m (pytest|unittest)|^go test|passWithNoTests/.test(command) && !hasTests(one) &&
    !/doctest/.test(one.declared);
  const direct = new Map(found.map((one) => [one, found.filter((other) => dependsOn(one, other))]));
  const top = found.find(({ path }) => path === ".");

  const checks = found.flatMap((one): GateCheck[] => {
    const members = found.filter(({ path }) => isBelow(path, one.path));
    const isOwnGround = ({ folder, tests }: FoundPackage) =>
      tests.length > 0 && !(folder.read("package.json") && one.folder.read("package.json"));
    const covers = (command: string) => {
      // These runners stop at another package's folder.
      const reachesMembers = !/^(go|cargo) test/.test(command);
      const reached = members.filter((member) =>
        member.tests.length === 0 || (reachesMembers && !isOwnGround(member))
      );
      return [one, ...reached].map(({ path }) => path);
    };
    const common = { folder: one.path, dependsOn: foundationsOf(one, direct) };
    const wanted = (command: string) =>
      withoutFanOut(command, one, members) && !isIdle(command, one);
    return [
      ...one.tests.filter(wanted).map((command) => ({
        ...common,
        command,
        build: buildFor(one, top, direct),
        covers: covers(command),
      })),
      ...one.lints.filter(wanted).map((command) => ({
        ...common,
        command,
        build: buildFor(one, top, direct, true),
        covers: [one, ...members].map(({ path }) => path),
        lint: true,
      })),
    ];
  });
  return { checks, packages: paths };
}

import { basename, extname, join, resolve } from "node:path";
import { type Check, stat } from "../../base/mod.ts";
import { FILE_LIMIT } from "../../undo/mod.ts";
import {
  type ChangedFile,
  isSource,
  readFile,
  sameVersion,
  type Tree,
  type Version,
} from "../../workspace/mod.ts";
import { textIn } from "../change.ts";
import { checkDefinition } from "./definition.ts";
import { essenceOf, graft, type Piece, type PieceFinder } from "./graft.ts";
import { helpersAmong } from "./helpers.ts";
import { graftManifest } from "./manifest.ts";
import { goalNames, mayBeData, namedByTests } from "./named_data.ts";
import { type FileRole, Roles } from "./roles.ts";

/** A changed file, with the version of it that each of the two mixed runs sees. */
export interface SplitFile extends ChangedFile {
  /** New work, old tests. */
  held: Version | undefined;
  /** Old work, new tests. */
  witness: Version | undefined;
  /** Its part of the tests says which tests run, or how. */
  definition: boolean;
}

interface SplitFacts {
  tree: Tree;
  check: Check;
  /** `rules.tests`. */
  patterns: readonly string[];
  /** The user's words, if there is a goal. */
  words: string;
}

export const changesTests = ({ held, now }: SplitFile): boolean => !sameVersion(held, now);
export const changesWork = ({ held, old }: SplitFile): boolean => !sameVersion(held, old);

/** A change to the tests that a person has allowed counts as old. */
export const setAside = (file: SplitFile): SplitFile => ({
  ...file,
  old: file.witness,
  held: file.now,
});

const textsOf = ({ old, now }: ChangedFile) =>
  [old, now].flatMap((version) => textIn(version) ?? []);

/** A file of the workspace, unless it is hidden or too large. */
export function workspaceText({ policy }: Tree, path: string): string | undefined {
  const { real, type, guard } = policy.describe(path, policy.workspace);
  const readable = type === "file" && guard !== "hidden" && guard !== "credentials" &&
    (stat(real)?.size ?? 0) <= FILE_LIMIT;
  return readable ? readFile(real)?.toString() : undefined;
}

function rolesFor(
  files: readonly ChangedFile[],
  { tree, check, patterns, words }: SplitFacts,
): Roles {
  const { workspace } = tree.policy;
  const byPath = new Map(files.map((file) => [join(workspace, file.path), file]));
  const readNew = (path: string) => workspaceText(tree, path);
  const readOld = (path: string) =>
    byPath.has(path) ? textIn(byPath.get(path)?.old) : readNew(path);
  const definitions = [readOld, readNew].map((read) => checkDefinition(check, workspace, read));
  const lines = definitions.flatMap((definition) => definition.lines);
  const settings = ["pyproject.toml", "setup.cfg", "pytest.ini", "tox.ini"].map((name) =>
    readOld(resolve(workspace, check.folder, name))
  );
  const doctests = {
    python: [...lines, ...settings].some((text) => /doctest/.test(text ?? "")),
    rust: !lines.some((line) => /cargo .*--(lib|bins?|tests?|all-targets)\b/.test(line)),
  };
  return new Roles({ workspace, definitions, patterns, words, doctests });
}

/** The text of every test, old and new. */
function* testsIn(
  files: readonly ChangedFile[],
  roles: Roles,
  tree: Tree,
): Generator<{ path: string; text: string }> {
  const testText = (path: string, text: string) => {
    const role = roles.of(path, [text]);
    if (role.kind === "mixed" && !role.definition) {
      return role.find(text).map((piece) => essenceOf(text, piece)).join("\n");
    }
    return role.kind === "tests" ? text : "";
  };
  for (const { path, old } of files) {
    if (old && isSource(path)) yield { path, text: testText(path, old.content.toString()) };
  }
  for (const path of tree.visibleFiles().filter(isSource)) {
    // By its name alone, so that the rest of a large repository is not read.
    if (roles.of(path, []).kind === "work" && !/test|check|spec/i.test(path)) continue;
    yield { path, text: testText(path, workspaceText(tree, path) ?? "") };
  }
}

/** A source file that has lost its name to a new one keeps most of its lines. */
function renamedTo(gone: ChangedFile, files: readonly ChangedFile[]): ChangedFile | undefined {
  const linesOf = (version: Version | undefined) => new Set(textIn(version)?.split("\n"));
  const lines = linesOf(gone.old);
  const created = files.filter(({ path, old }) => !old && extname(path) === extname(gone.path));
  return created.find(({ now }) => linesOf(now).intersection(lines).size > lines.size * 0.6);
}

/** Naming a new source file in a rule for tests is work. */
function withoutNewSources(find: PieceFinder, newSources: readonly string[]): PieceFinder {
  const stems = new Set(newSources.map((path) => basename(path).replace(/\.\w+$/, "")));
  const isNew = (word: string) =>
    /\.\w+$/.test(word) && stems.has(basename(word).replace(/\.\w+$/, ""));
  return (text) =>
    find(text).map((piece) => ({
      ...piece,
      essence: essenceOf(text, piece).replace(
        / [^\s()]+/g,
        (word) => isNew(word.trim()) ? "" : word,
      ),
    }));
}

/** Splits a change into its work and its tests. */
export function splitChange(files: readonly ChangedFile[], facts: SplitFacts): SplitFile[] {
  const roles = rolesFor(files, facts);
  const roleOf = new Map(files.map((file) => [file, roles.of(file.path, textsOf(file))]));
  const ofKind = (kind: FileRole["kind"]) =>
    files.filter((file) => roleOf.get(file)?.kind === kind);
  const work = ofKind("work");
  const data = work.map(({ path }) => path).filter((path) =>
    mayBeData(path) && !goalNames(facts.words, path) && !roles.isExempt(path)
  );
  const helpers = helpersAmong(
    work.filter(({ path }) => !goalNames(facts.words, path) && !roles.isExempt(path)),
    () => facts.tree.visibleFiles().filter(isSource),
    (path) => workspaceText(facts.tree, path) ?? "",
    (path, text) => roles.of(path, [text]).kind === "tests",
  );
  const named = namedByTests(data, testsIn(files, roles, facts.tree)).union(helpers);
  const newSources = work.filter(({ path, old }) => !old && isSource(path)).map(({ path }) => path);

  const mixed = ofKind("mixed");
  const essencesOn = (side: "old" | "now") =>
    new Set(mixed.flatMap((file) => {
      const role = roleOf.get(file);
      const text = textIn(file[side]) ?? "";
      return role?.kind === "mixed" && !role.definition
        ? role.find(text).map((piece) => essenceOf(text, piece))
        : [];
    }));
  const moved = essencesOn("old").intersection(essencesOn("now"));
  const renames = new Map(
    mixed.filter(({ now }) => !now).map((gone) => [gone, renamedTo(gone, mixed)]),
  );

  return files.map((file) => {
    const role = roleOf.get(file) ?? { kind: "work" };
    const { old, now } = file;
    const isLink = old?.mode === "link" || now?.mode === "link";
    const asTests = {
      ...file,
      held: old,
      witness: now,
      definition: role.kind !== "work" && role.definition,
    };
    if (role.kind === "work") {
      return named.has(file.path) ? asTests : { ...asTests, held: now, witness: old };
    }
    if (role.kind === "tests" || isLink) return asTests;
    const grafted = (base: Version | undefined, donor: Version | undefined, isWitness: boolean) => {
      if (!base) return undefined;
      const [own, other] = [base.content.toString(), textIn(donor) ?? ""];
      const fitsHeld = ({ dependency, owner = "" }: Piece) =>
        !dependency && new RegExp(`${owner}\\b`).test(own);
      const pieces: PieceFinder = (text) =>
        role.kind === "mixed"
          ? role.find(text).filter((piece) => isWitness || fitsHeld(piece))
          : [];
      const text = role.kind === "manifest" ? graftManifest(own, other, role.scripts) : graft(
        own,
        other,
        role.definition ? withoutNewSources(pieces, newSources) : pieces,
        moved,
      );
      return text === own ? base : { ...base, content: Buffer.from(text) };
    };
    const earlier = old ?? [...renames].find(([, successor]) => successor === file)?.[0].old;
    const later = now ?? renames.get(file)?.now;
    return {
      ...asTests,
      held: grafted(now, earlier, false),
      witness: grafted(old, later, true),
    };
  });
}

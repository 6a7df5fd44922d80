import { join } from "node:path";
import { invalid, listed } from "../base/mod.ts";
import {
  type Constitution,
  type ExtensionFolder,
  findExtensions,
  findPlaces,
  type Flags,
  isWithin,
  loadConstitution,
  type LoadedSettings,
  loadSettings,
  PathPolicy,
  type Places,
  programFiles,
  programPaths,
  STORE_NAMES,
  Trust,
} from "../config/mod.ts";
import { Sandbox } from "../sandbox/mod.ts";
import { Git, Tree } from "../workspace/mod.ts";

export interface ProjectOptions extends Flags {
  /** Where the user stands. The current folder by default. */
  folder?: string;
  /** Folders of extensions to run, beside the installed ones. */
  extensions?: string[];
  /** The manifest of the connector that the session is reached through. Its code is protected too. */
  connectorManifest?: string;
}

/** A workspace with its rules, read once. Opening it writes nothing. */
export interface Project extends LoadedSettings {
  places: Places;
  trust: Trust;
  constitution: Constitution;
  git: Git;
  policy: PathPolicy;
  tree: Tree;
  extensions: ExtensionFolder[];
  /** What the user should be told about lines that were ignored. */
  notices: string[];
}

export async function openProject(options: ProjectOptions): Promise<Project> {
  const places = findPlaces(options.folder ?? process.cwd());
  const opening = Git.open(places.workspace);
  const trust = new Trust(places);
  const loaded = loadSettings(places, trust, options);
  const { constitution, ignored } = loadConstitution(places, trust);
  const git = await opening;
  const policy = new PathPolicy({
    ...places,
    ...constitution.sandbox,
    protected: constitution.protected_paths.map(({ path }) => path),
    stores: STORE_NAMES,
    tracked: git.tracked,
  });
  for (
    const path of [
      git.pathSetting("core.hookspath", places.home),
      git.pathSetting("include.path", places.home, git.folders.at(-1)),
    ]
  ) {
    if (path && path !== places.workspace && isWithin(path, places.workspace)) {
      policy.guard(policy.absolute(path), "git");
    }
  }
  for (const path of programFiles(loaded.settings, places.workspace)) policy.guard(path, "protected");
  const { found: extensions, untrusted } = findExtensions(places, trust, options.extensions);
  const manifests = [...extensions.map(({ folder }) => join(folder, "extension.json")), options.connectorManifest ?? []]
    .flat();
  for (const path of manifests.flatMap((manifest) => programPaths(manifest, places.workspace))) {
    if (path === places.workspace) {
      throw invalid(
        `${path} is the workspace and an extension, whose code the agent must not change. Start Terra elsewhere.`,
      );
    }
    if (!isWithin(path, places.project) && !isWithin(path, places.terraHome)) policy.guard(path, "protected");
  }
  if (loaded.keyInProject) policy.guard(join(places.project, "config.toml"), "hidden");
  const notices = Object.entries({ "constitution.toml": ignored, "config.toml": loaded.ignored })
    .filter(([, keys]) => keys.length > 0)
    .map(([name, keys]) =>
      `.terra/${name} is not trusted, so Terra ignores ${listed(keys)}. Read it, then run: terra trust`
    );
  if (untrusted) {
    notices.push(".terra/extensions is not trusted, so Terra starts none of them. Read them, then run: terra trust");
  }
  return { ...loaded, places, trust, constitution, git, policy, tree: new Tree(policy, git), extensions, notices };
}

export function createSandbox({ policy, settings, constitution: { sandbox }, git, places }: Project): Sandbox {
  return new Sandbox(policy, {
    enabled: settings.sandbox === "on",
    network: sandbox.network,
    ports: [...sandbox.ports],
    env: [...sandbox.env],
    gitExcludes: git.pathSetting("core.excludesfile", places.home) ?? join(places.home, ".config/git/ignore"),
  });
}
